//! Links the shared library with `-z nodelete` on Linux, so that `dlclose` does not unmap it.
//!
//! Rust's standard library registers a thread-local destructor on each thread that calls into the
//! plugin. If the library were unmapped, the host would crash when such a thread exits.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
