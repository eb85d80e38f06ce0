//! A white-box test that the engine's state never contains denormals.

use std::cell::Cell;

use crate::math::vector::AlignedBuffer;
use crate::{Engine, Mode, NoiseSource, Settings};

thread_local!(static DENORMAL_COUNT: Cell<usize> = const { Cell::new(0) });

/// The engine keeps its per-sample and per-bin state in `AlignedBuffer`, so this counts all of it on drop.
impl Drop for AlignedBuffer {
    fn drop(&mut self) {
        DENORMAL_COUNT
            .set(DENORMAL_COUNT.get() + self.iter().filter(|value| value.is_subnormal()).count());
    }
}

#[test]
fn no_state_becomes_denormal_during_a_fade_to_silence() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (mode, noise) in [
        (Mode::Studio, NoiseSource::Auto),
        (Mode::Live, NoiseSource::Voice),
    ] {
        for seconds in [2, 4, 5, 6, 9, 25] {
            let mut engine = Engine::new(
                16_000.0,
                1,
                &Settings {
                    mode,
                    noise,
                    ..Settings::default()
                },
            )
            .unwrap();
            // A decay of 80 dB/s passes through the denormal range and reaches zero in 12 s.
            let compute_envelope = |index| 10f32.powf(-4.0 * index as f32 / 16_000.0);
            engine
                .process(&mut [(0..seconds * 16_000)
                    .map(|index| (rng.f32() - 0.5) * compute_envelope(index))
                    .collect::<Vec<_>>()])
                .unwrap();
            drop(engine);
            assert_eq!(DENORMAL_COUNT.take(), 0, "{mode:?} after {seconds} s");
        }
    }
}
