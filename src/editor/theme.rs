//! Colours, fonts, and the style of the stock egui widgets (menus, tooltips, text fields).

use std::sync::Arc;

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Margin, Shadow,
    Stroke, TextStyle, Theme, vec2,
};

const fn hex_to_colour(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const BACKGROUND: Color32 = hex_to_colour(0x0c0f14);
pub const CARD: Color32 = hex_to_colour(0x171c24);
pub const PLOT_BACKGROUND: Color32 = hex_to_colour(0x0e1218);
pub const RAISED: Color32 = hex_to_colour(0x262e3a);
pub const HOVER: Color32 = hex_to_colour(0x333d4d);
pub const GRID: Color32 = hex_to_colour(0x1d242f);

pub const TEXT: Color32 = hex_to_colour(0xe8edf4);
pub const LABEL: Color32 = hex_to_colour(0xa9b4c4);
pub const MUTED_TEXT: Color32 = hex_to_colour(0x7d899b);

/// The output signal, and active controls.
pub const ACCENT: Color32 = hex_to_colour(0x3ddbc4);
/// The removed signal, and errors.
pub const ATTENUATION: Color32 = hex_to_colour(0xf0708f);
pub const INPUT: Color32 = hex_to_colour(0x93a3bd);
pub const NOISE: Color32 = hex_to_colour(0xf5c85c);
pub const WARNING: Color32 = hex_to_colour(0xffb340);

/// The VAD states, from Okabe and Ito's colour-blind-safe palette. They also differ in lightness.
pub const SILENCE: Color32 = hex_to_colour(0x4a5566);
pub const SPEECH_PENDING: Color32 = hex_to_colour(0xf0e442);
pub const SPEECH: Color32 = hex_to_colour(0x56b4e9);
pub const SILENCE_PENDING: Color32 = hex_to_colour(0xd55e00);

pub const CORNER_RADIUS: f32 = 5.0;
const BOLD_FAMILY: &str = "bold";

pub fn regular_font(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn bold_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(BOLD_FAMILY.into()))
}

/// Installs the editor's fonts and style in `ctx`. Call it before the first frame.
pub fn install(ctx: &Context) {
    let medium: &[u8] = include_bytes!("../../assets/fonts/Inter-Medium.otf");
    let semi_bold: &[u8] = include_bytes!("../../assets/fonts/Inter-SemiBold.otf");
    let mut fonts = FontDefinitions::empty();
    for (family, data) in [
        (FontFamily::Proportional, medium),
        (FontFamily::Monospace, medium),
        (FontFamily::Name(BOLD_FAMILY.into()), semi_bold),
    ] {
        fonts
            .font_data
            .insert(family.to_string(), Arc::new(FontData::from_static(data)));
        fonts
            .families
            .insert(family.clone(), vec![family.to_string()]);
    }
    ctx.set_fonts(fonts);
    ctx.set_theme(Theme::Dark);
    ctx.options_mut(|options| {
        options.zoom_with_keyboard = false;
        // Otherwise a long press, or one slow frame between press and release, is not a click.
        options.input_options.max_click_duration = f64::INFINITY;
    });
    ctx.global_style_mut(configure_style);
}

fn configure_style(style: &mut egui::Style) {
    for text_style in [TextStyle::Body, TextStyle::Button] {
        style.text_styles.insert(text_style, regular_font(12.5));
    }
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.6;
    style.spacing.tooltip_width = 280.0;
    style.spacing.button_padding = vec2(10.0, 5.0);
    style.spacing.item_spacing = vec2(8.0, 4.0);
    style.spacing.menu_margin = Margin::same(8);

    let visuals = &mut style.visuals;
    visuals.window_fill = hex_to_colour(0x1e252f);
    visuals.window_stroke = Stroke::new(1.0, HOVER);
    visuals.menu_corner_radius = CornerRadius::same(6);
    visuals.popup_shadow = Shadow {
        offset: [0, 6],
        blur: 20,
        spread: 0,
        color: Color32::from_black_alpha(140),
    };
    visuals.extreme_bg_color = PLOT_BACKGROUND;
    visuals.selection.bg_fill = hex_to_colour(0x1b514f);
    visuals.selection.stroke = Stroke::new(1.0, ACCENT);
    visuals.text_cursor.stroke = Stroke::new(1.5, ACCENT);
    visuals.text_cursor.blink = false;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.fg_stroke.color = LABEL;
    widgets.noninteractive.bg_stroke.color = HOVER;
    for (widget, fill) in [
        (&mut widgets.inactive, HOVER),
        (&mut widgets.hovered, SILENCE),
        (&mut widgets.active, SILENCE),
        (&mut widgets.open, HOVER),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = Stroke::NONE;
        widget.fg_stroke = Stroke::new(1.5, TEXT);
        widget.corner_radius = CornerRadius::same(4);
        widget.expansion = 0.0;
    }
}
