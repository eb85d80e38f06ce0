//! The nice-plug traits: plugin identity, channel layouts, life cycle and latency.

use std::sync::Arc;

use nice_plug::prelude::*;
use quell_adaptor::{AudioFormat, PluginModel, register_model, with_host_param};
use quell_dsp::Group;

use crate::editor::QuellEditor;
use crate::monitor::Monitor;
use crate::params::QuellParams;
use crate::processor::{LatencyPolicy, Processor};
use crate::state;

pub struct Quell {
    params: Arc<QuellParams>,
    /// `params`, wrapped in nice-plug's `Params` trait.
    host_params: Arc<dyn Params>,
    monitor: Arc<Monitor>,
    /// Kept across deactivation, so that a restart preserves a running capture and the noise
    /// estimate.
    processor: Option<Processor>,
}

impl Default for Quell {
    fn default() -> Self {
        let params = Arc::<QuellParams>::default();
        Self {
            host_params: register_model(params.clone()),
            params,
            monitor: Arc::default(),
            processor: None,
        }
    }
}

const fn create_layout(name: &'static str, input_count: u32, output_count: u32) -> AudioIOLayout {
    AudioIOLayout {
        main_input_channels: NonZeroU32::new(input_count),
        main_output_channels: NonZeroU32::new(output_count),
        names: PortNames {
            layout: Some(name),
            ..PortNames::const_default()
        },
        ..AudioIOLayout::const_default()
    }
}

impl Plugin for Quell {
    const NAME: &'static str = "Quell";
    const VENDOR: &'static str = "Quell";
    const URL: &'static str = "";
    const EMAIL: &'static str = "";
    const VERSION: &'static str = env!("CARGO_PKG_VERSION");

    /// The adaptor adds the sidechain. CLAP hosts save a layout by its index here.
    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = &[
        create_layout("Stereo", 2, 2),
        create_layout("Mono", 1, 1),
        create_layout("Mono to stereo", 1, 2),
        create_layout("Quad", 4, 4),
        create_layout("5.1", 6, 6),
        create_layout("7.1", 8, 8),
    ];
    const SAMPLE_ACCURATE_AUTOMATION: bool = true;

    type Editor = QuellEditor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.host_params.clone()
    }

    fn task_executor(&mut self) -> TaskExecutor<Self> {
        let params = self.params.clone();
        Box::new(move |()| params.host_link().run_task())
    }

    /// nice-plug calls this once, when it constructs the plugin.
    fn editor(&mut self, executor: AsyncExecutor<Self>) -> Option<QuellEditor> {
        let link = self.params.host_link();
        link.set_task_poster(move || executor.execute_gui(()));
        Some(QuellEditor::new(self.params.clone(), self.monitor.clone()))
    }

    fn filter_state(saved: &mut PluginState) {
        state::sanitise(saved);
    }

    fn activate(
        &mut self,
        layout: &AudioIOLayout,
        config: &BufferConfig,
        context: &mut impl ActivateContext<Self>,
    ) -> bool {
        let to_count = |count: Option<NonZeroU32>| count.map_or(0, |count| count.get() as usize);
        let format = AudioFormat {
            sample_rate: config.sample_rate,
            input_count: to_count(layout.main_input_channels),
            output_count: to_count(layout.main_output_channels),
            max_block_size: config.max_buffer_size as usize,
        };
        let link = self.params.host_link();
        match &mut self.processor {
            Some(processor) if processor.has_format(format.sample_rate, format.input_count) => {
                processor.reactivate(link.is_latency_restart());
            }
            previous => {
                // Stores the profile of a capture that ended while the plugin was inactive.
                if let Some(processor) = previous {
                    processor.sync_from_host(true);
                }
                let latency_policy = match context.plugin_api() {
                    PluginApi::Clap => LatencyPolicy::OnActivation,
                    _ => LatencyPolicy::Immediate,
                };
                *previous = Processor::new(
                    format.sample_rate,
                    format.input_count,
                    latency_policy,
                    self.params.clone(),
                    self.monitor.clone(),
                )
                .ok();
            }
        }
        if let Some(processor) = &self.processor {
            link.set_activated(format, processor.latency());
        }
        self.processor.is_some()
    }

    fn reset(&mut self) {
        if self.params.host_link().take_reset_request()
            && let Some(processor) = &mut self.processor
        {
            processor.reset();
        }
    }

    fn process(
        &mut self,
        buffer: &mut Buffer,
        _: &mut AuxiliaryBuffers,
        _: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        let Some(processor) = &mut self.processor else {
            return ProcessStatus::Error("the plugin is not active");
        };
        let link = self.params.host_link();
        link.read_sidechain(buffer.samples(), |sidechain| {
            processor.process(buffer.as_slice(), sidechain);
        });
        // The adaptor reports the tail's length.
        ProcessStatus::Tail(0)
    }

    fn deactivate(&mut self) {
        // A capture that ended after the last block must still be included in the saved state.
        if let Some(processor) = &mut self.processor {
            processor.sync_from_host(true);
        }
    }
}

impl ClapPlugin for Quell {
    const CLAP_ID: &'static str = "quell.noise-suppressor";
    const CLAP_DESCRIPTION: Option<&'static str> = Some("Real-time noise suppressor");
    const CLAP_MANUAL_URL: Option<&'static str> = None;
    const CLAP_SUPPORT_URL: Option<&'static str> = None;
    const CLAP_FEATURES: &'static [ClapFeature] = &[
        ClapFeature::AudioEffect,
        ClapFeature::Restoration,
        ClapFeature::Mono,
        ClapFeature::Stereo,
        ClapFeature::Surround,
    ];

    fn remote_controls(&self, context: &mut impl RemoteControlsContext) {
        context.add_section(Self::NAME, |section| {
            for group in Group::ALL {
                section.add_page(group.name(), |page| {
                    for param in group.params().filter(|param| !param.changes_latency()) {
                        with_host_param!(self.params.host_param(param), p => page.add_param(p));
                    }
                });
            }
        });
    }
}

impl Vst3Plugin for Quell {
    const VST3_CLASS_ID: [u8; 16] = *b"QuellNoiseSuppr1";
    const VST3_SUBCATEGORIES: &'static [Vst3SubCategory] =
        &[Vst3SubCategory::Fx, Vst3SubCategory::Restoration];
}
