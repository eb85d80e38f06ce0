/// A preset that ships with Quell. Its file lists only what differs from the defaults.
#[derive(Clone, Copy, Debug)]
pub struct FactoryPreset {
    /// The file stem, which is also the value for `--preset`.
    pub name: &'static str,
    /// The display name in the editor.
    pub title: &'static str,
    pub toml: &'static str,
}

macro_rules! factory_preset {
    ($name:literal, $title:literal) => {
        FactoryPreset {
            name: $name,
            title: $title,
            toml: include_str!(concat!("../../../assets/presets/", $name, ".toml")),
        }
    };
}

pub const FACTORY_PRESETS: &[FactoryPreset] = &[
    factory_preset!("dialogue", "Dialogue"),
    factory_preset!("podcast", "Podcast with gate"),
    factory_preset!("stream", "Stream"),
    factory_preset!("two-mics", "Podcast, two microphones"),
    factory_preset!("vocal", "Vocal"),
    factory_preset!("instrument", "Instrument"),
    factory_preset!("tape-hiss", "Tape hiss"),
    factory_preset!("vinyl", "Vinyl"),
    factory_preset!("hum", "Hum only"),
    factory_preset!("bleed", "Bleed only"),
    factory_preset!("textbook", "Textbook Ephraim–Malah"),
];
