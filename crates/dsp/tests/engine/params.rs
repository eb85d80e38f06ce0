//! Parsing and formatting of parameter values.

use quell_dsp::{Param, Settings};

#[test]
fn values_are_parsed_with_units_signs_and_any_case() {
    for (param, text, plain) in [
        (Param::Reduction, " 12 dB ", 12.0),
        (Param::Reduction, "12db", 12.0),
        (Param::Alpha, "0,98", 0.98),
        (Param::Bias, "−3.5", -3.5),
        (Param::Bias, "+3", 3.0),
        (Param::Mix, "50%", 50.0),
        (Param::Rule, "Cube Root", 3.0),
        (Param::Link, "OFF", 0.0),
    ] {
        assert_eq!(param.parse(text), Ok(plain), "{text}");
    }
}

#[test]
fn a_parse_error_lists_the_valid_values() {
    let get_error_message = |param: Param, text| param.parse(text).unwrap_err().to_string();
    assert_eq!(
        get_error_message(Param::Reduction, "61"),
        "Reduction takes 0 to 60 dB, not \"61\""
    );
    assert_eq!(
        get_error_message(Param::Noise, "x"),
        "Noise takes auto, profile or voice, not \"x\""
    );
    for text in ["", "nan", "inf", "1 s", "1,500", "1.500"] {
        assert!(Param::MinSilence.parse(text).is_err(), "{text}");
    }
}

#[test]
fn every_default_round_trips_through_text() {
    for param in Param::ALL {
        let plain = Settings::default().get(param);
        assert_eq!(
            (param.spec().default, param.parse(&param.format(plain))),
            (plain, Ok(plain))
        );
    }
}
