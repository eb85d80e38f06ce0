//! Values from `setParamNormalized` that no block has delivered to the processor yet.
//!
//! While processing is on, a host also sends each value with a block, at its exact time. The call
//! itself may lag automation, so applying it at once would disturb playback. A stopped host may
//! send no block before it reads the value back or saves the state, so the value is kept for those.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{HostParam, PluginModel, lock};

#[derive(Clone, Copy)]
struct PendingValue {
    value: f32,
    /// The parameter's value and the block count when it was set. A change of either supersedes it.
    snapshot: (f32, u64),
}

#[derive(Default)]
pub struct ControllerValues {
    /// By parameter index. The audio thread never locks it.
    pending: Mutex<HashMap<usize, PendingValue>>,
    block_count: AtomicU64,
}

impl ControllerValues {
    /// Only the audio thread calls it.
    #[inline]
    pub fn count_block(&self) {
        (self.block_count).store(self.block_count.load(Relaxed) + 1, Relaxed);
    }

    fn take_snapshot(&self, param: &HostParam) -> (f32, u64) {
        (param.normalised(), self.block_count.load(Relaxed))
    }

    pub fn set(&self, index: usize, param: &HostParam, value: f32) {
        let snapshot = self.take_snapshot(param);
        lock(&self.pending).insert(index, PendingValue { value, snapshot });
    }

    pub fn get(&self, index: usize, param: &HostParam) -> Option<f32> {
        let pending = *lock(&self.pending).get(&index)?;
        (pending.snapshot == self.take_snapshot(param)).then_some(pending.value)
    }

    pub fn clear(&self) {
        lock(&self.pending).clear();
    }

    /// Moves the pending values into the parameters.
    pub fn apply(&self, model: &dyn PluginModel) {
        for (index, pending) in lock(&self.pending).drain() {
            if let Some(entry) = model.get_entry(index)
                && pending.snapshot == self.take_snapshot(entry.param)
            {
                entry.param.set_normalised(pending.value);
            }
        }
    }
}
