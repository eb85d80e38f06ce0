//! The built plugin's editor in a native window, during processing. Requires a display, and
//! `xdotool` on X11.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use quell_host::InputEvent::{self, Key, MoveTo, Press, Release};
use quell_host::{EditorWindow, Plugin};

use crate::harness::*;
use crate::profile::{measure_channel_attenuations_db, reload_state};

/// In points.
const DEFAULT_SIZE: (u32, u32) = (1080, 700);
// Control positions in points, at `DEFAULT_SIZE`.
const REDUCTION_POSITION: (u32, u32) = (112, 180);
const LEARN_POSITION: (u32, u32) = (112, 560);
const VIEW_SWITCH_POSITION: (u32, u32) = (160, 22);
/// In the full view at 1,010 × 640 points.
#[cfg(target_os = "linux")]
const MODE_LIVE_AT_MIN_HEIGHT: (u32, u32) = (940, 612);

/// Serialises the tests, which share the pointer and the process's resource counts.
static DISPLAY_LOCK: Mutex<()> = Mutex::new(());

/// Runs `test` while each plugin processes audio on its own thread, at about real-time speed.
fn run_while_processing<const N: usize>(
    mut plugins: [Plugin; N],
    test: impl FnOnce(&mut [Plugin; N]),
) {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }

    let _display_guard = DISPLAY_LOCK.lock();
    let (should_stop, input) = (AtomicBool::new(false), generate_noisy_speech(1, 2.0));
    std::thread::scope(|scope| {
        let _stop_guard = StopOnDrop(&should_stop);
        for mut processor in plugins.iter_mut().map(activate_plugin) {
            let blocks = input
                .chunks(BLOCK_SIZE)
                .cycle()
                .take_while(|_| !should_stop.load(SeqCst));
            scope.spawn(move || {
                for block in blocks {
                    assert!(
                        measure_peak(
                            &processor
                                .render(&[block.to_vec()], BLOCK_SIZE, &[])
                                .unwrap()[0]
                        ) < 1.0
                    );
                    std::thread::sleep(Duration::from_millis(10));
                }
            });
        }
        test(&mut plugins);
    });
}

/// Runs the host's main thread until `predicate` holds. Returns false on timeout.
fn wait_until(
    plugin: &mut Plugin,
    window: &EditorWindow,
    timeout_seconds: f32,
    predicate: impl Fn(&mut Plugin) -> bool,
) -> bool {
    let start_time = Instant::now();
    while !predicate(plugin) {
        if start_time.elapsed().as_secs_f32() >= timeout_seconds {
            return false;
        }
        plugin.idle_editor(window).unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Waits for the editor to draw a frame after each input. On Windows a frame needs an iteration of
/// the host's event loop, so the wait is a count of iterations and not a duration.
fn send_inputs(plugin: &mut Plugin, window: &EditorWindow, inputs: &[InputEvent]) {
    for &input in inputs {
        window.send_input(input).unwrap();
        for _ in 0..10 {
            plugin.idle_editor(window).unwrap();
            std::thread::sleep(Duration::from_millis(if cfg!(windows) { 20 } else { 70 }));
        }
    }
}

fn click(plugin: &mut Plugin, window: &EditorWindow, (x, y): (u32, u32)) {
    send_inputs(plugin, window, &[MoveTo(x, y)]);
    window.send_input(Press).unwrap();
    send_inputs(plugin, window, &[Release]);
}

/// Waits until the window's diagonal has more colours than a blank or a stale window.
fn wait_until_drawn(plugin: &mut Plugin, window: &EditorWindow) {
    let is_drawn = |plugin: &mut Plugin| {
        let (width, height) = plugin.editor_size(window).unwrap();
        let to_pixel = |extent: u32, step: u32| (extent * step / 200) as u16;
        let diagonal =
            (0..200).map(|step| window.read_pixel(to_pixel(width, step), to_pixel(height, step)));
        diagonal.flatten().collect::<HashSet<_>>().len() > 10
    };
    assert!(
        wait_until(plugin, window, 60.0, is_drawn),
        "timeout: the window is still blank"
    );
}

/// Clicks Bypass, at the top right, once.
fn toggle_bypass(plugin: &mut Plugin, window: &EditorWindow, scale: f32) {
    wait_until_drawn(plugin, window);
    let previous_text = plugin.get_parameter_text("Bypass").unwrap();
    let (width, _) = plugin.editor_size(window).unwrap();
    let (right_offset, y) = scale_point((30, 22), scale);
    click(plugin, window, (width - right_offset, y));
    let is_toggled =
        |plugin: &mut Plugin| plugin.get_parameter_text("Bypass").unwrap() != previous_text;
    assert!(
        wait_until(plugin, window, 20.0, is_toggled),
        "timeout: the click did not toggle Bypass"
    );
}

fn scale_point((x, y): (u32, u32), scale: f32) -> (u32, u32) {
    ((x as f32 * scale) as u32, (y as f32 * scale) as u32)
}

/// The Windows scale factor from `QUELL_DOTS_PER_INCH`, or 1 if that is unset.
fn get_system_scale() -> f32 {
    std::env::var("QUELL_DOTS_PER_INCH").map_or(1.0, |dpi| dpi.parse::<f32>().unwrap() / 96.0)
}

#[test]
fn the_editor_is_drawn_at_the_system_scale_factor() {
    run_while_processing([load_clap("Mono", &[])], |[plugin]| {
        let window = plugin.open_editor(1.0).unwrap();
        wait_until_drawn(plugin, &window);
        let expected = scale_point(DEFAULT_SIZE, get_system_scale());
        let has_size = |plugin: &mut Plugin| plugin.editor_size(&window).unwrap() == expected;
        assert!(
            wait_until(plugin, &window, 60.0, has_size),
            "timeout: expected the size {expected:?}"
        );
        plugin.close_editor(window);
    });
}

#[test]
fn an_editor_that_is_shown_long_after_its_creation_is_drawn() {
    run_while_processing([load_clap("Mono", &[])], |[plugin]| {
        let window = plugin
            .open_editor_with_delay(1.0, Duration::from_millis(1500))
            .unwrap();
        wait_until_drawn(plugin, &window);
        plugin.close_editor(window);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn hit_testing_matches_the_zoomed_view_when_the_host_rejects_a_resize() {
    run_while_processing([load_clap("Mono", &[])], |[plugin]| {
        let window = plugin.open_editor(1.0).unwrap();
        wait_until_drawn(plugin, &window);
        click(plugin, &window, VIEW_SWITCH_POSITION);
        let is_compact = |plugin: &mut Plugin| plugin.editor_size(&window).unwrap() == (600, 380);
        assert!(wait_until(plugin, &window, 20.0, is_compact));
        let is_dirty = |plugin: &mut Plugin| plugin.take_dirty();
        assert!(wait_until(plugin, &window, 20.0, is_dirty));

        plugin.reject_resize_requests();
        click(plugin, &window, VIEW_SWITCH_POSITION);
        // The full view needs 960 × 640 points, so it is zoomed out to fit.
        let zoom = 380.0 / 640.0;
        toggle_bypass(plugin, &window, zoom);
        assert!(is_compact(plugin));
        click(plugin, &window, scale_point(MODE_LIVE_AT_MIN_HEIGHT, zoom));
        let is_restart_requested = |plugin: &mut Plugin| plugin.take_restart_request_count() == 1;
        assert!(wait_until(plugin, &window, 20.0, is_restart_requested));
        assert_eq!(plugin.get_parameter_text("Mode").unwrap(), "live");
        plugin.close_editor(window);
    });
}

#[test]
fn clicks_drags_and_key_presses_set_parameters() {
    run_while_processing([load_clap("Mono", &[])], |[plugin]| {
        let window = plugin.open_editor(1.0).unwrap();
        toggle_bypass(plugin, &window, get_system_scale());
        assert_eq!(plugin.get_parameter_text("Bypass").unwrap(), "on");

        let mut expect_reduction = |inputs: &[InputEvent], text: &str| {
            send_inputs(plugin, &window, inputs);
            wait_until(plugin, &window, 20.0, |plugin| {
                plugin.get_parameter_text("Reduction").unwrap() == text
            });
            assert_eq!(plugin.get_parameter_text("Reduction").unwrap(), text);
        };
        let (x, y) = scale_point(REDUCTION_POSITION, get_system_scale());
        expect_reduction(&[MoveTo(x, y), Press, MoveTo(x, 0), Release], "60.0 dB");
        expect_reduction(
            &[MoveTo(x, y), Key('\r'), Key('1'), Key('2'), Key('\r')],
            "12.0 dB",
        );
        plugin.close_editor(window);
    });
}

#[test]
fn a_capture_ended_in_the_editor_is_saved_without_a_further_block() {
    let _display_guard = DISPLAY_LOCK.lock();
    let mut plugin = load_clap("Mono", &[("Learn", "on")]);
    let mut processor = activate_plugin(&mut plugin);
    processor
        .render(&[generate_noise(1, SAMPLE_RATE, 0.01)], BLOCK_SIZE, &[])
        .unwrap();

    let window = plugin.open_editor(1.0).unwrap();
    toggle_bypass(&mut plugin, &window, 1.0);
    toggle_bypass(&mut plugin, &window, 1.0);
    click(&mut plugin, &window, LEARN_POSITION);
    assert!(wait_until(&mut plugin, &window, 20.0, |plugin| plugin
        .get_parameter_text("Noise")
        .unwrap()
        == "profile"));
    plugin.close_editor(window);
    assert!(
        measure_channel_attenuations_db(&mut reload_state(&mut plugin, "Mono"), 1, 0.3)[0] < 1.0
    );
}

#[test]
fn the_editor_works_in_a_host_without_the_gui_extension() {
    let mut plugin = Plugin::load_without_gui(get_clap_path()).unwrap();
    plugin.select_layout("Mono").unwrap();
    run_while_processing([plugin], |[plugin]| {
        let window = plugin.open_editor(1.0).unwrap();
        toggle_bypass(plugin, &window, 1.0);
        plugin.close_editor(window);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn the_editor_applies_the_host_scale_factor_and_reopens_at_the_saved_size() {
    run_while_processing(
        [load_clap("Mono", &[]), load_clap("Mono", &[])],
        |[first, second]| {
            let window = first.open_editor(2.0).unwrap();
            assert!(wait_until(first, &window, 20.0, |plugin| plugin
                .editor_size(&window)
                .unwrap()
                == (2160, 1400)));
            first.resize_editor(&window, 2000, 100).unwrap();
            assert!(wait_until(first, &window, 20.0, |plugin| plugin
                .editor_size(&window)
                .unwrap()
                == (2000, 1280)));
            toggle_bypass(first, &window, 2.0);
            first.close_editor(window);

            second.load_state(&first.save_state().unwrap()).unwrap();
            let window = second.open_editor(1.0).unwrap();
            assert_eq!(second.editor_size(&window).unwrap(), (1000, 640));
            toggle_bypass(second, &window, 1.0);
            second.close_editor(window);
        },
    );
}

#[test]
fn the_compact_view_resizes_the_window_and_reopens_compact() {
    run_while_processing(
        [load_clap("Mono", &[]), load_clap("Mono", &[])],
        |[first, second]| {
            let switch_to = |plugin: &mut Plugin, window: &EditorWindow, size| {
                toggle_bypass(plugin, window, 1.0);
                click(plugin, window, VIEW_SWITCH_POSITION);
                let is_resized = |plugin: &mut Plugin| plugin.editor_size(window).unwrap() == size;
                assert!(
                    wait_until(plugin, window, 20.0, is_resized),
                    "timeout: expected the size {size:?}"
                );
            };
            let window = first.open_editor(1.0).unwrap();
            switch_to(first, &window, (600, 380));
            first.close_editor(window);

            second.load_state(&first.save_state().unwrap()).unwrap();
            let window = second.open_editor(1.0).unwrap();
            assert_eq!(second.editor_size(&window).unwrap(), (600, 380));
            switch_to(second, &window, DEFAULT_SIZE);
            second.close_editor(window);
        },
    );
}

/// Returns the process's thread count, file descriptor count and allocated heap bytes.
#[cfg(target_os = "linux")]
fn measure_resource_usage() -> (usize, usize, usize) {
    let count_entries = |directory| std::fs::read_dir(directory).unwrap().count();
    // SAFETY: this only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    (
        count_entries("/proc/self/task"),
        count_entries("/proc/self/fd"),
        heap.uordblks + heap.hblkhd,
    )
}

#[test]
#[cfg(target_os = "linux")]
fn fifty_open_close_cycles_on_two_instances_leak_no_resources() {
    // Tolerance for the allocator's caches. An open editor holds several megabytes, and the X11
    // keyboard map alone is 75 kB.
    const MAX_HEAP_GROWTH_PER_OPEN_BYTES: usize = 20_000;

    run_while_processing(
        [load_clap("Mono", &[]), load_clap("Mono", &[])],
        |plugins| {
            let mut run_cycles = |iteration_count: usize| {
                for iteration in 0..iteration_count {
                    let windows = plugins
                        .each_mut()
                        .map(|plugin| plugin.open_editor(1.0).unwrap());
                    for (plugin, window) in plugins.iter_mut().zip(windows) {
                        // Some editors close before their first frame, and the rest while drawing.
                        wait_until(plugin, &window, 0.1 * (iteration % 4) as f32, |_| false);
                        plugin.close_editor(window);
                    }
                }
                std::thread::sleep(Duration::from_millis(500));
                measure_resource_usage()
            };
            // The first 4 cycles are a warm-up, in which the graphics driver initialises.
            let (before, after) = (run_cycles(4), run_cycles(50));
            println!("threads, files and heap bytes: {before:?} before, {after:?} after");
            assert_eq!(
                (before.0, before.1),
                (after.0, after.1),
                "threads or file descriptors leaked"
            );

            assert!(
                after.2 < before.2 + 100 * MAX_HEAP_GROWTH_PER_OPEN_BYTES,
                "the heap grew from {} to {} bytes",
                before.2,
                after.2
            );
        },
    );
}
