//! Undo and redo of edits, preset loads, A/B and new profiles.
//!
//! A step stores the previous value of only what it changed, so undoing it does not affect
//! automation of other parameters. Applying a step swaps those values with the current ones, giving
//! its inverse.

use std::collections::VecDeque;
use std::mem::replace;

use quell_dsp::{Param, Profile};
use quell_preset::Preset;

use super::controls::Controls;
use super::preset_state::PresetState;

const MAX_STEPS: usize = 100;
/// A captured profile arrives when Learn ends, and again after the engine's last block. Profile
/// changes within this interval merge into one step.
const PROFILE_MERGE_SECONDS: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

struct UndoStep {
    name: String,
    values: Vec<(Param, f32)>,
    /// The profile to restore (possibly `None`), if the step changed it.
    profile: Option<Option<Profile>>,
    preset_state: PresetState,
}

pub struct UndoHistory {
    /// One stack per [`Direction`], with the next step last.
    stacks: [VecDeque<UndoStep>; 2],
    /// The profile at the last frame, which may predate the editor's last close.
    profile: Option<Profile>,
    profile_change_time: Option<f64>,
}

impl UndoHistory {
    pub fn new(profile: Option<Profile>) -> Self {
        Self {
            stacks: Default::default(),
            profile,
            profile_change_time: None,
        }
    }

    /// The name of the next step in `direction`, if any.
    pub fn next_step_name(&self, direction: Direction) -> Option<&str> {
        Some(&self.stacks[direction as usize].back()?.name)
    }

    /// Records all of this frame's changes as one step. Returns false if there were none.
    pub fn record(
        &mut self,
        controls: &mut Controls,
        previous_preset_state: PresetState,
        preset_state: &PresetState,
    ) -> bool {
        let (now, mut edits) = (controls.now(), controls.take_completed_edits());
        // Learn, Listen and Bypass are not preset parameters, and undo never changes them.
        edits
            .previous_values
            .retain(|(edited, _)| Preset::params().any(|param| param == *edited));

        let mut profile = Some(replace(&mut self.profile, controls.params.profile.get()))
            .filter(|previous| *previous != self.profile);
        if profile.is_some() {
            let last_change_time = self.profile_change_time.replace(now);
            let is_mergeable = last_change_time
                .is_some_and(|time| (time..time + PROFILE_MERGE_SECONDS).contains(&now));
            profile.take_if(|_| is_mergeable && edits.name.is_none());
        }

        let name = match (&profile, edits.previous_values.first()) {
            (Some(_), _) => "the new profile",
            (None, Some((param, _))) => param.spec().name,
            (None, None) if previous_preset_state.comparison != preset_state.comparison => "A/B",
            (None, None) => return false,
        };
        let [undo, redo] = &mut self.stacks;
        redo.clear();
        if undo.len() == MAX_STEPS {
            undo.pop_front();
        }
        undo.push_back(UndoStep {
            name: edits.name.unwrap_or_else(|| name.to_owned()),
            values: edits.previous_values,
            profile,
            preset_state: previous_preset_state,
        });
        true
    }

    pub fn apply_step(
        &mut self,
        direction: Direction,
        controls: &mut Controls,
        preset_state: &mut PresetState,
    ) {
        let Some(mut step) = self.stacks[direction as usize].pop_back() else {
            return;
        };
        if let Some(profile) = &mut step.profile {
            std::mem::swap(profile, &mut self.profile);
            controls.params.set_profile_by_user(self.profile.clone());
        }
        for (param, value) in &mut step.values {
            let current = controls.value(*param);
            controls.set(*param, replace(value, current));
        }
        std::mem::swap(&mut step.preset_state, preset_state);
        controls.take_completed_edits();
        controls.message = None;
        self.profile_change_time = None;
        self.stacks[1 - direction as usize].push_back(step);
    }
}
