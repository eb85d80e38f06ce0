//! Benchmarks one editor frame (layout, painting and tessellation) with full displays and one
//! automated parameter. GPU rasterisation is excluded.

#[path = "../tests/editor/host.rs"]
mod host;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use egui::{Context, Pos2, RawInput, Rect, Vec2, ViewportId, vec2};
use nice_plug::context::gui::GuiContext;
use quell_dsp::{Engine, Param, Settings};
use quell_plugin::editor::{EditorSession, Panel, install_theme};
use quell_plugin::monitor::{HISTORY_FRAMES, Monitor};
use quell_plugin::view::View;

const FRAME_COUNT: usize = 2000;
/// Audio per editor frame: 1/60 s at 48 kHz.
const SAMPLES_PER_FRAME: usize = 800;

fn measure_frame_times_ms(size: Vec2, scale: f32) -> Vec<f64> {
    let (host, monitor) = (Arc::<host::MockHost>::default(), Arc::<Monitor>::default());
    let mut panel = Panel::new(
        host.params.clone(),
        monitor.clone(),
        GuiContext::new(host.clone()),
        EditorSession::default(),
        None,
    );
    let ctx = Context::default();
    install_theme(&ctx);
    let mut engine =
        Engine::new(48_000.0, 1, &Settings::default()).expect("48 kHz mono is a supported format");
    let mut rng = fastrand::Rng::with_seed(1);

    let measure_frame = |index: usize| {
        let amplitude = if index % 60 < 20 { 0.3 } else { 0.01 };
        let mut audio = [[(); SAMPLES_PER_FRAME].map(|()| amplitude * (rng.f32() - 0.5))];
        engine
            .process_observed(&mut audio, &mut |frame| monitor.push_frame(frame))
            .unwrap();
        host.automate(Param::Reduction, (index % 600) as f32 / 10.0);
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, size));
        let mut input = RawInput {
            screen_rect,
            time: Some(index as f64 / 60.0),
            ..RawInput::default()
        };
        input
            .viewports
            .entry(ViewportId::ROOT)
            .or_default()
            .native_pixels_per_point = Some(scale);

        let start_time = Instant::now();
        let mut output = ctx.run_ui(input, |ui| panel.show(ui));
        black_box(ctx.tessellate(std::mem::take(&mut output.shapes), scale));
        let elapsed = start_time.elapsed();
        output.drop_without_applying_deltas();
        1e3 * elapsed.as_secs_f64()
    };
    let mut times: Vec<f64> = (0..HISTORY_FRAMES + FRAME_COUNT)
        .map(measure_frame)
        .collect();
    times.split_off(HISTORY_FRAMES)
}

fn main() {
    let default = View::DEFAULT.size();
    println!("| Window | Median | 99th percentile |\n|---|---|---|");
    for (size, scale) in [(default, 1.0), (default, 2.0), (vec2(1920.0, 1080.0), 2.0)] {
        let mut times = measure_frame_times_ms(size, scale);
        times.sort_by(f64::total_cmp);
        let (median, percentile_99) = (times[FRAME_COUNT / 2], times[FRAME_COUNT * 99 / 100]);
        println!(
            "| {} × {} at {scale}× | {median:.2} ms | {percentile_99:.2} ms |",
            size.x, size.y
        );
    }
}
