//! A timer on the host's `IRunLoop`: on Linux, the only way to its UI thread with the editor closed.

use vst3::Steinberg::Linux::{IRunLoop, IRunLoopTrait, ITimerHandler, ITimerHandlerTrait};
use vst3::Steinberg::{FUnknown, kResultOk};
use vst3::{Class, ComPtr, ComRef, ComWrapper};

/// Trades the delay of a notification against the idle cost of many instances.
const TIMER_INTERVAL_MS: u64 = 50;

/// # Safety
/// `context` is null or a valid object.
pub unsafe fn query_run_loop(context: *mut FUnknown) -> Option<ComPtr<IRunLoop>> {
    let context = unsafe { ComRef::from_raw(context) };
    context.filter(|_| cfg!(target_os = "linux"))?.cast()
}

struct TimerHandler(Box<dyn Fn() + Send + Sync>);

impl Class for TimerHandler {
    type Interfaces = (ITimerHandler,);
}

impl ITimerHandlerTrait for TimerHandler {
    unsafe fn onTimer(&self) {
        (self.0)();
    }
}

/// Calls a function periodically until it is dropped.
pub struct Timer {
    run_loop: ComPtr<IRunLoop>,
    handler: ComPtr<ITimerHandler>,
}

impl Timer {
    pub fn start(
        run_loop: ComPtr<IRunLoop>,
        callback: impl Fn() + Send + Sync + 'static,
    ) -> Option<Self> {
        let handler = ComWrapper::new(TimerHandler(Box::new(callback))).to_com_ptr()?;
        // SAFETY: the handler stays alive until `drop` unregisters it.
        let result = unsafe { run_loop.registerTimer(handler.as_ptr(), TIMER_INTERVAL_MS) };
        (result == kResultOk).then(|| Self { run_loop, handler })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: `start` registered this handler.
        unsafe { self.run_loop.unregisterTimer(self.handler.as_ptr()) };
    }
}
