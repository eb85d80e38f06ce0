//! One VST3 instance: an object that wraps nice-plug's and overrides some of its methods.
//!
//! The `unsafe` here relies on hosts passing pointers that are null or valid.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{mem, slice};

use nice_plug::prelude::Vst3Plugin;
use nice_plug::wrapper::vst3::Wrapper;
use vst3::Steinberg::Linux::IRunLoop;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;
use vst3::{Class, ComPtr, ComRef, ComWrapper};

use super::buses::{AUDIO, Buses, INPUT, SIDECHAIN, create_bus_buffers, get_bus};
use super::controller_values::ControllerValues;
use super::notifier::{HandlerProxy, Vst3Notifier};
use super::run_loop::query_run_loop;
use crate::buffer_adapter::{BufferAdapter, Bus};
use crate::link::Notifier;
use crate::model::capture_model;
use crate::{HostLink, HostParam, PluginModel, lock};

pub struct Instance<P: Vst3Plugin> {
    inner: Wrapper<P>,
    model: Arc<dyn PluginModel>,
    notifier: Arc<Vst3Notifier>,
    /// The fallback for a host that passes `IRunLoop` only in the factory's context.
    run_loop: Option<ComPtr<IRunLoop>>,
    /// By parameter index.
    param_ids: Vec<ParamID>,
    controller_values: ControllerValues,
    buses: Buses,
    /// None until processing is set up. The audio thread only uses `try_lock`.
    buffer_adapter: Mutex<Option<BufferAdapter>>,
    is_processing: AtomicBool,
    /// The next `setProcessing(true)` completes a restart for a new latency, and is not a reset.
    is_restarting: AtomicBool,
}

impl<P: Vst3Plugin> Class for Instance<P> {
    type Interfaces = (
        IComponent,
        IEditController,
        IAudioProcessor,
        IProcessContextRequirements,
        IUnitInfo,
    );
}

impl<P: Vst3Plugin> Instance<P> {
    pub fn new(run_loop: Option<ComPtr<IRunLoop>>) -> Self {
        let (inner, model) = capture_model(Wrapper::<P>::new);
        let notifier = Vst3Notifier::new(model.clone());
        let proxy = ComWrapper::new(HandlerProxy(notifier.clone()));
        if let Some(handler) = proxy.as_com_ref() {
            unsafe { inner.setComponentHandler(handler.as_ptr()) };
        }
        let get_param_id = |index| unsafe {
            let mut info = mem::zeroed::<ParameterInfo>();
            inner.getParameterInfo(index, &mut info);
            info.id
        };
        let param_count = unsafe { inner.getParameterCount() };
        Self {
            param_ids: (0..param_count).map(get_param_id).collect(),
            inner,
            model,
            notifier,
            run_loop,
            controller_values: ControllerValues::default(),
            buses: Buses::default(),
            buffer_adapter: Mutex::new(None),
            is_processing: AtomicBool::new(false),
            is_restarting: AtomicBool::new(false),
        }
    }

    fn link(&self) -> &HostLink {
        self.model.host_link()
    }

    fn find_param(&self, id: ParamID) -> Option<(usize, &HostParam)> {
        let index = self.param_ids.iter().position(|&other| other == id)?;
        Some((index, self.model.get_entry(index)?.param))
    }
}

unsafe fn query_host_name(context: *mut FUnknown) -> Option<String> {
    let host: ComPtr<IHostApplication> = unsafe { ComRef::from_raw(context) }?.cast()?;
    let mut name = [0; 128];
    unsafe { host.getName(&mut name) };
    Some(String::from_utf16_lossy(
        name.split(|&unit| unit == 0).next()?,
    ))
}

/// Defines methods that only call nice-plug's.
macro_rules! delegate {
    ($interface:ident: $($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        unsafe fn $name(&self, $($argument: $type),*) -> $result {
            unsafe { $interface::$name(&self.inner, $($argument),*) }
        }
    )*};
}

impl<P: Vst3Plugin> IPluginBaseTrait for Instance<P> {
    unsafe fn initialize(&self, context: *mut FUnknown) -> tresult {
        let run_loop = unsafe { query_run_loop(context) }.or_else(|| self.run_loop.clone());
        self.notifier.set_run_loop(run_loop);
        if let Some(name) = unsafe { query_host_name(context) } {
            self.link().host_name.get_or_init(|| name);
        }
        unsafe { self.inner.initialize(context) }
    }

    unsafe fn terminate(&self) -> tresult {
        self.notifier.set_run_loop(None);
        self.notifier.set_handler(None);
        unsafe { self.inner.terminate() }
    }
}

impl<P: Vst3Plugin> IComponentTrait for Instance<P> {
    delegate! { IComponentTrait:
        getControllerClassId(id: *mut TUID) -> tresult;
        setIoMode(mode: IoMode) -> tresult;
        getRoutingInfo(input: *mut RoutingInfo, output: *mut RoutingInfo) -> tresult;
    }

    unsafe fn getBusCount(&self, media: MediaType, direction: BusDirection) -> int32 {
        let sidechain_count = int32::from((media, direction) == (AUDIO, INPUT));
        sidechain_count + unsafe { self.inner.getBusCount(media, direction) }
    }

    unsafe fn getBusInfo(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: int32,
        info: *mut BusInfo,
    ) -> tresult {
        if (media, direction, index) != SIDECHAIN || info.is_null() {
            return unsafe { self.inner.getBusInfo(media, direction, index, info) };
        }
        unsafe { info.write(self.buses.get_sidechain_info()) };
        kResultOk
    }

    unsafe fn activateBus(
        &self,
        media: MediaType,
        direction: BusDirection,
        index: int32,
        is_active: TBool,
    ) -> tresult {
        if (media, direction, index) != SIDECHAIN {
            return unsafe { self.inner.activateBus(media, direction, index, is_active) };
        }
        (self.buses.is_sidechain_active).store(is_active != 0, Relaxed);
        kResultOk
    }

    unsafe fn setActive(&self, is_active: TBool) -> tresult {
        let mut buffer_adapter = lock(&self.buffer_adapter);
        self.link().latency.set_active(false);
        let result = unsafe { self.inner.setActive(is_active) };
        if is_active == 0 {
            return result;
        }
        (self.is_restarting).store(self.link().is_latency_restart(), Relaxed);
        if let Some((adapter, _)) = self.link().finish_activation() {
            *buffer_adapter = Some(adapter);
            self.link().latency.set_active(true);
        }
        // A host may reactivate the plugin from within the notification, so no lock may be held.
        drop(buffer_adapter);
        self.notifier.report_changes();
        result
    }

    unsafe fn getState(&self, stream: *mut IBStream) -> tresult {
        self.controller_values.apply(&*self.model);
        unsafe { IComponentTrait::getState(&self.inner, stream) }
    }

    unsafe fn setState(&self, stream: *mut IBStream) -> tresult {
        self.controller_values.clear();
        let result = unsafe { IComponentTrait::setState(&self.inner, stream) };
        // Ardour 7.3 deadlocks if it is notified while it loads a preset.
        self.notifier.report_changes_later();
        result
    }
}

impl<P: Vst3Plugin> IEditControllerTrait for Instance<P> {
    delegate! { IEditControllerTrait:
        setComponentState(stream: *mut IBStream) -> tresult;
        setState(stream: *mut IBStream) -> tresult;
        getState(stream: *mut IBStream) -> tresult;
        getParameterCount() -> int32;
        getParamStringByValue(id: ParamID, value: ParamValue, text: *mut String128) -> tresult;
        getParamValueByString(id: ParamID, text: *mut TChar, value: *mut ParamValue) -> tresult;
        normalizedParamToPlain(id: ParamID, value: ParamValue) -> ParamValue;
        plainParamToNormalized(id: ParamID, value: ParamValue) -> ParamValue;
        createView(name: FIDString) -> *mut IPlugView;
    }

    unsafe fn getParameterInfo(&self, index: int32, info: *mut ParameterInfo) -> tresult {
        let Some(entry) = self.model.get_entry(index as usize) else {
            return kInvalidArgument;
        };
        let result = unsafe { self.inner.getParameterInfo(index, info) };
        if result == kResultOk && entry.param.is_choice() {
            unsafe { (*info).flags |= ParameterInfo_::ParameterFlags_::kIsList };
        }
        result
    }

    unsafe fn getParamNormalized(&self, id: ParamID) -> ParamValue {
        self.find_param(id)
            .and_then(|(index, param)| self.controller_values.get(index, param))
            .map_or_else(|| unsafe { self.inner.getParamNormalized(id) }, f64::from)
    }

    unsafe fn setParamNormalized(&self, id: ParamID, value: ParamValue) -> tresult {
        let Some((index, param)) = self.find_param(id).filter(|_| value.is_finite()) else {
            return kInvalidArgument;
        };
        let (previous, value) = (param.normalised(), value.clamp(0.0, 1.0));
        let result = unsafe { self.inner.setParamNormalized(id, value) };
        if !param.is_automatable() {
            param.set_normalised(value as f32);
        } else if self.is_processing.load(Relaxed) {
            self.controller_values.set(index, param, value as f32);
        }
        // Hosts also echo the values of a state that they are still loading.
        if param.normalised() != previous {
            self.notifier.report_changes();
        }
        result
    }

    unsafe fn setComponentHandler(&self, handler: *mut IComponentHandler) -> tresult {
        let handler = unsafe { ComRef::from_raw(handler) };
        self.notifier
            .set_handler(handler.map(|handler| handler.to_com_ptr()));
        kResultOk
    }
}

impl<P: Vst3Plugin> IAudioProcessorTrait for Instance<P> {
    delegate! { IAudioProcessorTrait:
        canProcessSampleSize(size: int32) -> tresult;
    }

    unsafe fn setBusArrangements(
        &self,
        inputs: *mut SpeakerArrangement,
        input_count: int32,
        outputs: *mut SpeakerArrangement,
        output_count: int32,
    ) -> tresult {
        if input_count < 0 || output_count < 0 || inputs.is_null() || outputs.is_null() {
            return kResultFalse;
        }
        let inputs = unsafe { slice::from_raw_parts(inputs, input_count as usize) };
        let outputs = unsafe { slice::from_raw_parts(outputs, output_count as usize) };
        let select_layout = |mut input, mut output| unsafe {
            self.inner.setBusArrangements(&mut input, 1, &mut output, 1) == kResultOk
        };
        match self.buses.set_arrangements(inputs, outputs, select_layout) {
            true => kResultOk,
            false => kResultFalse,
        }
    }

    unsafe fn getBusArrangement(
        &self,
        direction: BusDirection,
        index: int32,
        out_ptr: *mut SpeakerArrangement,
    ) -> tresult {
        match self.buses.get_arrangement(direction, index) {
            Some(speakers) if !out_ptr.is_null() => unsafe { out_ptr.write(speakers) },
            _ => return kInvalidArgument,
        }
        kResultOk
    }

    unsafe fn getLatencySamples(&self) -> uint32 {
        let latency = &self.link().latency;
        let latency_samples = latency.compute_samples(&*self.model);
        if !latency.is_active() {
            latency.set_reported_samples(latency_samples);
        }
        self.notifier.acknowledge_latency();
        latency_samples
    }

    unsafe fn getTailSamples(&self) -> uint32 {
        let latency = &self.link().latency;
        latency.compute_tail_samples(&*self.model, latency.compute_samples(&*self.model))
    }

    unsafe fn setupProcessing(&self, setup: *mut ProcessSetup) -> tresult {
        let result = unsafe { self.inner.setupProcessing(setup) };
        if result == kResultOk {
            let sample_rate = unsafe { (*setup).sampleRate };
            self.link().latency.set_sample_rate(sample_rate as f32);
            lock(&self.buffer_adapter).get_or_insert_default();
        }
        result
    }

    unsafe fn setProcessing(&self, is_processing: TBool) -> tresult {
        self.is_processing.store(is_processing != 0, Relaxed);
        let is_reset = is_processing != 0 && !self.is_restarting.swap(false, Relaxed);
        self.link().set_reset_requested(is_reset);
        unsafe { self.inner.setProcessing(is_processing) }
    }

    unsafe fn process(&self, block: *mut ProcessData) -> tresult {
        let Some(&block) = (unsafe { block.as_ref() }) else {
            return kInvalidArgument;
        };
        let Ok(sample_count) = usize::try_from(block.numSamples) else {
            return kInvalidArgument;
        };
        if sample_count > 0
            && unsafe { self.canProcessSampleSize(block.symbolicSampleSize) } != kResultOk
        {
            return kInvalidArgument;
        }
        let mut guard = self.buffer_adapter.try_lock();
        let Ok(Some(adapter)) = guard.as_deref_mut() else {
            return kNotInitialized;
        };
        self.controller_values.count_block();
        let input = unsafe { get_bus(block.inputs, block.numInputs, 0) };
        let output = unsafe { get_bus(block.outputs, block.numOutputs, 0) };
        let sidechain = match self.buses.is_sidechain_active.load(Relaxed) {
            true => unsafe { get_bus(block.inputs, block.numInputs, 1) },
            false => Bus::NONE,
        };
        let process_inner = |input, output| {
            let (mut input, mut output) = (create_bus_buffers(input), create_bus_buffers(output));
            let mut block = ProcessData {
                inputs: &mut input,
                outputs: &mut output,
                numInputs: 1,
                numOutputs: 1,
                ..block
            };
            unsafe { self.inner.process(&mut block) }
        };
        if output.channel_count > 0 {
            unsafe { (*block.outputs).silenceFlags = 0 };
        }
        unsafe { self.link().sidechain.write(sidechain, sample_count) };
        let result = unsafe { adapter.process_block(input, output, sample_count, process_inner) };
        // The host may reactivate the plugin from within the notification, which takes this lock.
        drop(guard);
        self.notifier.report_changes();
        result
    }
}

impl<P: Vst3Plugin> IProcessContextRequirementsTrait for Instance<P> {
    /// The plugin needs nothing from the transport.
    unsafe fn getProcessContextRequirements(&self) -> uint32 {
        0
    }
}

impl<P: Vst3Plugin> IUnitInfoTrait for Instance<P> {
    delegate! { IUnitInfoTrait:
        getUnitCount() -> int32;
        getUnitInfo(index: int32, info: *mut UnitInfo) -> tresult;
        getProgramListCount() -> int32;
        getProgramListInfo(index: int32, info: *mut ProgramListInfo) -> tresult;
        getProgramName(list: ProgramListID, index: int32, name: *mut String128) -> tresult;
        getProgramInfo(list: ProgramListID, index: int32, id: Vst::CString, value: *mut String128) -> tresult;
        hasProgramPitchNames(list: ProgramListID, index: int32) -> tresult;
        getProgramPitchName(list: ProgramListID, index: int32, pitch: int16, name: *mut String128) -> tresult;
        getSelectedUnit() -> UnitID;
        selectUnit(unit: UnitID) -> tresult;
        getUnitByBus(media: MediaType, direction: BusDirection, bus: int32, channel: int32, unit: *mut UnitID) -> tresult;
        setUnitProgramData(list: int32, index: int32, stream: *mut IBStream) -> tresult;
    }
}
