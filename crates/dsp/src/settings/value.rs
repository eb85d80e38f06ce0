//! Conversion between a setting's type and the plain `f32` value that a host stores.

/// A settings field that converts to and from its plain value.
pub(crate) trait PlainValue {
    fn to_plain(self) -> f32;
    /// `plain` has been sanitised.
    fn from_plain(plain: f32) -> Self;
}

impl PlainValue for f32 {
    fn to_plain(self) -> f32 {
        self
    }
    fn from_plain(plain: f32) -> Self {
        plain
    }
}

impl PlainValue for bool {
    fn to_plain(self) -> f32 {
        self.into()
    }
    fn from_plain(plain: f32) -> Self {
        plain != 0.0
    }
}

/// Declares an enum whose variants are a parameter's options.
macro_rules! define_choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $id:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* #[doc = concat!("Its id is `", $id, "`.")] $variant),* }

        impl $name {
            /// The options' ids, in order.
            pub const IDS: &[&str] = &[$($id),*];
            /// Every option, in order.
            pub const ALL: [Self; Self::IDS.len()] = [$(Self::$variant),*];
        }

        impl $crate::settings::value::PlainValue for $name {
            fn to_plain(self) -> f32 {
                (self as u8).into()
            }
            fn from_plain(plain: f32) -> Self {
                Self::ALL[plain as usize]
            }
        }
    };
}
pub(crate) use define_choice;
