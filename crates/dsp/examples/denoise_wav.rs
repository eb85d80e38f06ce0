//! Denoises a mono, 32-bit float WAV file: `denoise_wav INPUT OUTPUT`.

use std::error::Error;

use quell_dsp::{Engine, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input_path, output_path] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: denoise_wav INPUT OUTPUT".into());
    };
    let mut reader = hound::WavReader::open(input_path)?;
    let spec = reader.spec();
    let mut samples = reader.samples().collect::<Result<Vec<f32>, _>>()?;

    let mut engine = Engine::new(
        spec.sample_rate as f32,
        spec.channels.into(),
        &Settings::default(),
    )?;
    samples.resize(samples.len() + engine.latency(), 0.0);
    engine.process(&mut [&mut samples])?;

    let file = std::fs::File::create_new(output_path)?;
    let mut writer = hound::WavWriter::new(std::io::BufWriter::new(file), spec)?;
    for &sample in &samples[engine.latency()..] {
        writer.write_sample(sample)?;
    }
    Ok(writer.finalize()?)
}
