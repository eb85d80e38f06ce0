//! The VST3 factory.

mod buses;
mod controller_values;
mod instance;
mod notifier;
mod run_loop;

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Mutex;

use nice_plug::prelude::Vst3Plugin;
use nice_plug::wrapper::vst3::PluginInfo;
use vst3::Steinberg::Linux::IRunLoop;
use vst3::Steinberg::*;
use vst3::{Class, ComPtr, ComWrapper};

use crate::lock;
use instance::Instance;
use run_loop::query_run_loop;

/// Returns an `IPluginFactory` that the caller owns.
pub fn create_factory<P: Vst3Plugin>() -> *mut c_void {
    let factory = Factory::<P> {
        info: PluginInfo::for_plugin::<P>(),
        run_loop: Mutex::new(None),
        plugin: PhantomData,
    };
    let pointer = ComWrapper::new(factory).to_com_ptr::<IPluginFactory>();
    pointer.map_or(ptr::null_mut(), ComPtr::into_raw).cast()
}

struct Factory<P> {
    info: PluginInfo,
    run_loop: Mutex<Option<ComPtr<IRunLoop>>>,
    plugin: PhantomData<fn() -> P>,
}

impl<P: Vst3Plugin> Class for Factory<P> {
    type Interfaces = (IPluginFactory3,);
}

/// Writes an out-parameter that describes the library's only class.
unsafe fn write_class_info<T>(class_index: int32, out_ptr: *mut T, value: T) -> tresult {
    if class_index != 0 || out_ptr.is_null() {
        return kInvalidArgument;
    }
    // SAFETY: the host passed this pointer for the result.
    unsafe { out_ptr.write(value) };
    kResultOk
}

impl<P: Vst3Plugin> IPluginFactoryTrait for Factory<P> {
    unsafe fn getFactoryInfo(&self, info: *mut PFactoryInfo) -> tresult {
        unsafe { write_class_info(0, info, self.info.create_factory_info()) }
    }

    unsafe fn countClasses(&self) -> int32 {
        1
    }

    unsafe fn getClassInfo(&self, index: int32, info: *mut PClassInfo) -> tresult {
        unsafe { write_class_info(index, info, self.info.create_class_info()) }
    }

    unsafe fn createInstance(
        &self,
        class_id: FIDString,
        interface_id: FIDString,
        object: *mut *mut c_void,
    ) -> tresult {
        // SAFETY: class and interface ids are 16 bytes long.
        let is_known = unsafe { class_id.cast::<[u8; 16]>().as_ref() } == Some(self.info.cid);
        if !is_known || interface_id.is_null() || object.is_null() {
            return kInvalidArgument;
        }
        let instance = Instance::<P>::new(lock(&self.run_loop).clone());
        let Some(instance) = ComWrapper::new(instance).to_com_ptr::<FUnknown>() else {
            return kInternalError;
        };
        let unknown = instance.as_ptr();
        // SAFETY: `instance` is alive, and the host gets its own reference.
        unsafe { ((*(*unknown).vtbl).queryInterface)(unknown, interface_id.cast(), object) }
    }
}

impl<P: Vst3Plugin> IPluginFactory2Trait for Factory<P> {
    unsafe fn getClassInfo2(&self, index: int32, info: *mut PClassInfo2) -> tresult {
        unsafe { write_class_info(index, info, self.info.create_class_info_2()) }
    }
}

impl<P: Vst3Plugin> IPluginFactory3Trait for Factory<P> {
    unsafe fn getClassInfoUnicode(&self, index: int32, info: *mut PClassInfoW) -> tresult {
        unsafe { write_class_info(index, info, self.info.create_class_info_unicode()) }
    }

    unsafe fn setHostContext(&self, context: *mut FUnknown) -> tresult {
        *lock(&self.run_loop) = unsafe { query_run_loop(context) };
        kResultOk
    }
}
