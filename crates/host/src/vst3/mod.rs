//! A minimal VST3 host, for benchmarks and for call sequences that are rare in DAWs.
//!
//! The `unsafe` here relies on the plugin following the VST3 interface.

mod callbacks;
mod stream;

use std::cell::RefCell;
use std::io::Cursor;
use std::mem::zeroed;
use std::path::Path;
use std::ptr;
use std::thread::{self, ThreadId};

use anyhow::{Context, Result, anyhow, ensure};
use libloading::Library;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;
use vst3::{ComPtr, ComWrapper, Interface};

use crate::layout::{MAX_CHANNELS, Port, RawPort, get_channel_pointers};
pub use callbacks::Notification;
use callbacks::{ComponentHandler, HAS_REPORTED_LATENCY, RunLoop};
use stream::Stream;

pub struct Vst3Plugin {
    component: ComPtr<IComponent>,
    processor: ComPtr<IAudioProcessor>,
    controller: ComPtr<IEditController>,
    handler: ComWrapper<ComponentHandler>,
    run_loop: ComWrapper<RunLoop>,
    /// Declared last, so that it is unloaded after the objects that it created are dropped.
    _library: Library,
}

fn check_result(result: tresult) -> Result<()> {
    ensure!(
        result == kResultOk,
        "the VST3 call returned tresult {result}, expected kResultOk"
    );
    Ok(())
}

fn create_bus(channels: *mut *mut f32, channel_count: usize) -> AudioBusBuffers {
    AudioBusBuffers {
        numChannels: channel_count as i32,
        silenceFlags: 0,
        __field0: AudioBusBuffers__type0 {
            channelBuffers32: channels,
        },
    }
}

fn decode_text(text: &String128) -> String {
    let units = text.iter().copied().take_while(|&unit| unit != 0);
    String::from_utf16_lossy(&units.collect::<Vec<_>>())
}

impl Vst3Plugin {
    /// Loads the library at `path`, which executes its code, and instantiates its first class.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), false)
    }

    /// [`Self::load`], in a host whose context is an `IRunLoop`. [`Self::idle`] runs that loop.
    pub fn load_with_run_loop(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), true)
    }

    fn load_with(path: &Path, has_run_loop: bool) -> Result<Self> {
        unsafe {
            let library = Library::new(path)?;
            let entry =
                library.get::<extern "system" fn() -> *mut IPluginFactory>(b"GetPluginFactory")?;
            let factory = ComPtr::from_raw(entry()).context("GetPluginFactory returned null")?;
            let run_loop = ComWrapper::new(RunLoop::default());
            if has_run_loop {
                let factory: ComPtr<IPluginFactory3> = factory
                    .cast()
                    .context("the factory does not implement IPluginFactory3")?;
                let context = run_loop.as_com_ref().context("cannot query FUnknown")?;
                check_result(factory.setHostContext(context.as_ptr()))?;
            }
            let (mut class, mut object) = (zeroed::<PClassInfo>(), ptr::null_mut());
            check_result(factory.getClassInfo(0, &mut class))?;
            let interface = IComponent::IID.as_ptr().cast();
            check_result(factory.createInstance(class.cid.as_ptr(), interface, &mut object))?;
            let component = ComPtr::<IComponent>::from_raw(object.cast())
                .context("createInstance returned null")?;
            check_result(component.initialize(ptr::null_mut()))?;
            let controller: ComPtr<IEditController> = component
                .cast()
                .context("the plugin does not implement IEditController")?;
            let handler = ComWrapper::new(ComponentHandler::default());
            let pointer = handler
                .as_com_ref()
                .context("cannot query IComponentHandler")?
                .as_ptr();
            check_result(controller.setComponentHandler(pointer))?;
            Ok(Self {
                processor: component
                    .cast()
                    .context("the plugin does not implement IAudioProcessor")?,
                component,
                controller,
                handler,
                run_loop,
                _library: library,
            })
        }
    }

    /// Requests speaker arrangements for the main buses. Returns those in effect afterwards.
    pub fn set_main_arrangement(&self, [input, output]: [u64; 2]) -> Result<[u64; 2]> {
        let (inputs, output) = self.set_bus_arrangements(&[input], output)?;
        Ok([inputs[0], output])
    }

    /// [`Self::set_main_arrangement`] for any number of input buses.
    pub fn set_bus_arrangements(&self, inputs: &[u64], mut output: u64) -> Result<(Vec<u64>, u64)> {
        let mut inputs = inputs.to_vec();
        let input_count = inputs.len() as i32;
        unsafe {
            (self.processor).setBusArrangements(inputs.as_mut_ptr(), input_count, &mut output, 1);
            for (index, input) in (0..).zip(&mut inputs) {
                check_result(self.processor.getBusArrangement(0, index, input))?;
            }
            check_result(self.processor.getBusArrangement(1, 0, &mut output))?;
        }
        Ok((inputs, output))
    }

    /// Returns each audio input's name and channel count, and whether it is auxiliary.
    pub fn list_input_buses(&self) -> Result<Vec<(String, usize, bool)>> {
        let read_bus = |index| unsafe {
            let mut info = zeroed::<BusInfo>();
            check_result(self.component.getBusInfo(0, 0, index, &mut info))?;
            let is_auxiliary = info.busType == BusTypes_::kAux as BusType;
            let name = decode_text(&info.name);
            Ok((name, info.channelCount as usize, is_auxiliary))
        };
        let bus_count = unsafe { self.component.getBusCount(0, 0) };
        (0..bus_count).map(read_bus).collect()
    }

    pub fn set_sidechain_active(&self, is_active: bool) -> Result<()> {
        check_result(unsafe { self.component.activateBus(0, 0, 1, is_active.into()) })
    }

    pub fn activate(&self, sample_rate: f64, max_block_size: usize) -> Result<()> {
        let mut setup = ProcessSetup {
            maxSamplesPerBlock: max_block_size.try_into()?,
            sampleRate: sample_rate,
            ..unsafe { zeroed() }
        };
        unsafe {
            check_result(self.processor.setupProcessing(&mut setup))?;
            check_result(self.component.setActive(1))?;
            check_result(self.processor.setProcessing(1))
        }
    }

    pub fn deactivate(&self) -> Result<()> {
        unsafe {
            check_result(self.processor.setProcessing(0))?;
            check_result(self.component.setActive(0))
        }
    }

    /// Reactivates the plugin inside each later `restartComponent(kLatencyChanged)` call.
    pub fn restart_on_latency_change(&self) -> Result<()> {
        let (component, processor) = (self.component.clone(), self.processor.clone());
        let restart = move || unsafe {
            processor.setProcessing(0);
            component.setActive(0);
            component.setActive(1);
            processor.setProcessing(1);
        };
        let callback = self.handler.latency_callback.lock();
        *callback.map_err(|error| anyhow!("{error}"))? = Some(Box::new(restart));
        Ok(())
    }

    pub fn load_state(&self, bytes: &[u8]) -> Result<()> {
        let stream = ComWrapper::new(Stream(RefCell::new(Cursor::new(bytes.to_vec()))));
        let pointer = stream
            .as_com_ref()
            .context("cannot query IBStream")?
            .as_ptr();
        HAS_REPORTED_LATENCY.set(false);
        check_result(unsafe { self.component.setState(pointer) })?;
        ensure!(
            !HAS_REPORTED_LATENCY.get(),
            "restartComponent was called within setState, which deadlocks Ardour 7.3"
        );
        Ok(())
    }

    pub fn save_state(&self) -> Result<Vec<u8>> {
        let stream = ComWrapper::new(Stream::default());
        let pointer = stream
            .as_com_ref()
            .context("cannot query IBStream")?
            .as_ptr();
        check_result(unsafe { self.component.getState(pointer) })?;
        Ok(stream.0.take().into_inner())
    }

    /// Reads parameters until the plugin rejects an index, as some hosts do.
    fn read_parameters(&self) -> impl Iterator<Item = ParameterInfo> {
        (0..).map_while(|index| unsafe {
            let mut info = zeroed();
            (self.controller.getParameterInfo(index, &mut info) == kResultOk).then_some(info)
        })
    }

    /// Returns each parameter's name, and whether it is flagged as a list.
    pub fn list_parameters(&self) -> Vec<(String, bool)> {
        let is_list = |flags| flags & ParameterInfo_::ParameterFlags_::kIsList != 0;
        self.read_parameters()
            .map(|info| (decode_text(&info.title), is_list(info.flags)))
            .collect()
    }

    fn find_parameter(&self, name: &str) -> Result<ParamID> {
        let info = (self.read_parameters()).find(|info| decode_text(&info.title) == name);
        Ok(info
            .with_context(|| format!("unknown parameter {name:?}"))?
            .id)
    }

    /// Sets a parameter through `IEditController` only, without an event in a process call.
    pub fn set_parameter(&self, name: &str, text: &str) -> Result<()> {
        let (id, mut value) = (self.find_parameter(name)?, 0.0);
        let mut text: Vec<_> = text.encode_utf16().chain([0]).collect();
        unsafe {
            check_result((self.controller).getParamValueByString(
                id,
                text.as_mut_ptr(),
                &mut value,
            ))?;
            check_result(self.controller.setParamNormalized(id, value))
        }
    }

    /// Returns the controller's value of the parameter `name`, as display text.
    pub fn get_parameter_text(&self, name: &str) -> Result<String> {
        let (id, mut text) = (self.find_parameter(name)?, [0; 128]);
        unsafe {
            let value = self.controller.getParamNormalized(id);
            check_result(self.controller.getParamStringByValue(id, value, &mut text))?;
        }
        Ok(decode_text(&text))
    }

    pub fn latency(&self) -> usize {
        unsafe { self.processor.getLatencySamples() as usize }
    }

    pub fn tail(&self) -> usize {
        unsafe { self.processor.getTailSamples() as usize }
    }

    /// Fires the timers that the plugin has registered with the run loop.
    pub fn idle(&self) {
        self.run_loop.fire_timers();
    }

    /// Returns the notifications since the last call, each with the id of the calling thread.
    pub fn take_notifications(&self) -> Vec<(Notification, ThreadId)> {
        let notifications = self.handler.notifications.lock();
        notifications.map_or_else(|_| Vec::new(), |mut guard| std::mem::take(&mut *guard))
    }

    /// Processes all of `buffers` as one block. `ports` are the input, output and sidechain.
    /// Sets the output's `silenceFlags`, and returns an error if the plugin does not clear them.
    pub fn process_ports(&self, ports: [&Port; 3], buffers: &mut [Vec<f32>]) -> Result<()> {
        let (mut raw_ports, sample_count) = RawPort::resolve(ports, buffers);
        let buses =
            (raw_ports.each_mut()).map(|port| create_bus(port.as_mut_ptr(), port.channel_count));
        call_process(
            &self.processor,
            buses,
            RawPort::count_ports(&raw_ports),
            sample_count,
        )
    }

    /// Processes `channels` in place as one block. Its overhead is negligible, for benchmarks.
    pub fn process(&self, channels: &mut [Vec<f32>]) -> Result<()> {
        process_in_place(&self.processor, channels)
    }

    /// [`Self::process`], on a thread other than the one that loaded the plugin.
    pub fn process_on_audio_thread(&self, channels: &mut [Vec<f32>]) -> Result<()> {
        let processor = &self.processor;
        thread::scope(|scope| scope.spawn(|| process_in_place(processor, channels)).join())
            .map_err(|_| anyhow!("the audio thread panicked"))?
    }
}

impl Drop for Vst3Plugin {
    fn drop(&mut self) {
        if let Ok(mut callback) = self.handler.latency_callback.lock() {
            *callback = None;
        }
        unsafe { self.component.terminate() };
        assert!(
            self.run_loop.timers.borrow().is_empty(),
            "the plugin left a timer registered after `terminate`"
        );
    }
}

fn process_in_place(processor: &ComPtr<IAudioProcessor>, channels: &mut [Vec<f32>]) -> Result<()> {
    let sample_count = channels.iter().map(Vec::len).min().unwrap_or(0);
    let mut pointers = get_channel_pointers(channels, 0..sample_count);
    let bus = create_bus(pointers.as_mut_ptr(), channels.len().min(MAX_CHANNELS));
    call_process(processor, [bus; 3], [1, 1], sample_count)
}

fn call_process(
    processor: &ComPtr<IAudioProcessor>,
    [input, mut output, sidechain]: [AudioBusBuffers; 3],
    [input_count, output_count]: [usize; 2],
    sample_count: usize,
) -> Result<()> {
    let mut inputs = [input, sidechain];
    output.silenceFlags = (1 << output.numChannels) - 1;
    let mut block = ProcessData {
        numSamples: sample_count.try_into()?,
        numInputs: input_count as i32,
        numOutputs: output_count as i32,
        inputs: inputs.as_mut_ptr(),
        outputs: &mut output,
        ..unsafe { zeroed() }
    };
    check_result(unsafe { processor.process(&mut block) })?;
    ensure!(
        output.silenceFlags == 0,
        "the plugin did not clear the output's silenceFlags"
    );
    Ok(())
}
