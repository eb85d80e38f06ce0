//! The objects through which a VST3 plugin calls its host.

use std::cell::{Cell, RefCell};
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use vst3::Steinberg::Linux::*;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::*;
use vst3::{Class, ComPtr, ComRef};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notification {
    LatencyChanged,
    Dirty,
}

thread_local! {
    /// Whether the plugin has reported a latency change on this thread.
    pub static HAS_REPORTED_LATENCY: Cell<bool> = const { Cell::new(false) };
}

type LatencyCallback = Box<dyn Fn() + Send>;

#[derive(Default)]
pub struct ComponentHandler {
    /// Each notification, with the id of the calling thread.
    pub notifications: Mutex<Vec<(Notification, ThreadId)>>,
    /// Runs within `restartComponent`.
    pub latency_callback: Mutex<Option<LatencyCallback>>,
}

impl ComponentHandler {
    fn record_notification(&self, notification: Notification) {
        if let Ok(mut notifications) = self.notifications.lock() {
            notifications.push((notification, thread::current().id()));
        }
    }
}

impl Class for ComponentHandler {
    type Interfaces = (IComponentHandler, IComponentHandler2);
}

impl IComponentHandlerTrait for ComponentHandler {
    unsafe fn beginEdit(&self, _: ParamID) -> tresult {
        kResultOk
    }

    unsafe fn performEdit(&self, _: ParamID, _: ParamValue) -> tresult {
        kResultOk
    }

    unsafe fn endEdit(&self, _: ParamID) -> tresult {
        kResultOk
    }

    unsafe fn restartComponent(&self, flags: int32) -> tresult {
        if flags & RestartFlags_::kLatencyChanged != 0 {
            self.record_notification(Notification::LatencyChanged);
            HAS_REPORTED_LATENCY.set(true);
            if let Ok(Some(callback)) = self.latency_callback.try_lock().as_deref() {
                callback();
            }
        }
        kResultOk
    }
}

impl IComponentHandler2Trait for ComponentHandler {
    unsafe fn setDirty(&self, is_dirty: TBool) -> tresult {
        if is_dirty != 0 {
            self.record_notification(Notification::Dirty);
        }
        kResultOk
    }

    unsafe fn requestOpenEditor(&self, _: FIDString) -> tresult {
        kNotImplemented
    }

    unsafe fn startGroupEdit(&self) -> tresult {
        kNotImplemented
    }

    unsafe fn finishGroupEdit(&self) -> tresult {
        kNotImplemented
    }
}

/// A run loop with only timers, which fire when [`Self::fire_timers`] is called.
#[derive(Default)]
pub struct RunLoop {
    pub timers: RefCell<Vec<ComPtr<ITimerHandler>>>,
}

impl RunLoop {
    pub fn fire_timers(&self) {
        let timers = self.timers.borrow().clone();
        for timer in timers {
            unsafe { timer.onTimer() };
        }
    }
}

impl Class for RunLoop {
    type Interfaces = (IRunLoop,);
}

impl IRunLoopTrait for RunLoop {
    unsafe fn registerEventHandler(&self, _: *mut IEventHandler, _: FileDescriptor) -> tresult {
        kNotImplemented
    }

    unsafe fn unregisterEventHandler(&self, _: *mut IEventHandler) -> tresult {
        kNotImplemented
    }

    unsafe fn registerTimer(&self, handler: *mut ITimerHandler, _: TimerInterval) -> tresult {
        let handler = unsafe { ComRef::from_raw(handler) };
        (self.timers.borrow_mut()).extend(handler.map(|handler| handler.to_com_ptr()));
        kResultOk
    }

    unsafe fn unregisterTimer(&self, handler: *mut ITimerHandler) -> tresult {
        (self.timers.borrow_mut()).retain(|timer| timer.as_ptr() != handler);
        kResultOk
    }
}
