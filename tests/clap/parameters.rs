//! Parameter metadata and text conversion, through the host interfaces.

use crate::harness::*;

/// Saved projects and scripts depend on these, and on their order.
const PARAMETER_NAMES: [&str; 26] = [
    "Reduction",
    "Rule",
    "Alpha",
    "Polish",
    "Noise",
    "Learn",
    "Noise Bias",
    "Low",
    "Low Mid",
    "High Mid",
    "High",
    "Threshold",
    "Min Speech",
    "Min Silence",
    "Gate",
    "Lookahead",
    "Mix",
    "Listen",
    "Link",
    "Mode",
    "Bypass",
    "Hum",
    "Clicks",
    "Reverb",
    "Bleed",
    "Bleed Source",
];

#[test]
fn only_parameters_that_change_latency_are_not_automatable() {
    let plugin = load_clap("Stereo", &[]);
    assert_eq!(
        plugin
            .parameters()
            .iter()
            .map(|parameter| &parameter.name)
            .collect::<Vec<_>>(),
        PARAMETER_NAMES
    );
    for parameter in plugin.parameters() {
        let name = parameter.name.as_str();
        assert_eq!(
            parameter.is_automatable,
            !matches!(name, "Mode" | "Lookahead" | "Clicks"),
            "{name}"
        );
        assert_eq!(parameter.is_bypass, name == "Bypass", "{name}");
    }
}

#[test]
fn both_formats_list_the_same_parameters_and_flag_the_choices() {
    let choices = ["Rule", "Noise", "Listen", "Mode", "Bleed Source"];
    let expected = PARAMETER_NAMES.map(|name| (name.to_owned(), choices.contains(&name)));
    let plugin = load_clap("Stereo", &[]);
    let parameters = plugin.parameters().iter();
    let clap: Vec<_> = parameters
        .map(|parameter| (parameter.name.clone(), parameter.is_enum))
        .collect();
    assert_eq!(clap, expected);
    assert_eq!(load_vst3().list_parameters(), expected);
}

#[test]
fn display_text_round_trips_through_the_value() {
    let mut plugin = load_clap("Stereo", &[]);
    for parameter in plugin.parameters().to_vec() {
        for step in 0..=200 {
            let text = plugin
                .value_to_text(
                    &parameter.name,
                    parameter.max_value * f64::from(step) / 200.0,
                )
                .unwrap();
            plugin.set_parameter(&parameter.name, &text).unwrap();
            assert_eq!(plugin.get_parameter_text(&parameter.name).unwrap(), text);
        }
    }
}

#[test]
fn text_parsing_accepts_common_notations_and_rejects_invalid_input() {
    for (name, input_text, expected_text) in [
        ("Reduction", "12", "12.0 dB"),
        ("Reduction", " 12 dB ", "12.0 dB"),
        ("Alpha", "0,9", "0.900"),
        ("Link", "Off", "off"),
    ] {
        assert_eq!(
            load_clap("Stereo", &[(name, input_text)])
                .get_parameter_text(name)
                .unwrap(),
            expected_text
        );
    }
    let mut plugin = load_clap("Stereo", &[]);
    for name in PARAMETER_NAMES {
        for input_text in ["", "loud", "NaN", "1e99"] {
            assert!(
                plugin.text_to_value(name, input_text).is_err(),
                "{name} accepted {input_text:?}"
            );
        }
    }
}

#[test]
fn remote_control_pages_list_each_automatable_parameter_once() {
    let pages = load_clap("Stereo", &[])
        .list_remote_control_pages()
        .unwrap();
    let pages: Vec<_> = pages
        .iter()
        .map(|(title, names)| format!("{title}: {}", names.join(", ")))
        .collect();
    assert_eq!(
        pages,
        [
            "Main: Reduction, Hum, Reverb, Bleed, Bleed Source",
            "Noise: Noise, Learn, Noise Bias",
            "Method: Rule, Alpha, Polish",
            "Bands: Low, Low Mid, High Mid, High",
            "Speech and gate: Threshold, Min Speech, Min Silence, Gate",
            "Output: Link, Mix, Listen, Bypass",
        ]
    );
}
