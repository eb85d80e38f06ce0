//! Transfers the noise profile to and from the audio thread.
//!
//! ```text
//! project, preset ─► ProfileStore ─► triple buffer ─► ProfilePort ─► Engine
//! project, preset ◄─ ProfileStore ◄─ triple buffers ◄─ ProfilePort ◄─ ProfileLearner
//! ```
//!
//! Only [`ProfileStore`] locks, allocates or frees. Each load increments a generation number, and a
//! capture carries the generation that the engine last applied, so both sides agree on which is
//! newer.
//!
//! A stopped host may not call the plugin when Learn ends. While Learn is on, the port therefore
//! also sends a preview of its capture, which becomes valid when Learn is switched off.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use quell_adaptor::lock;
use quell_dsp::{Engine, LearnStatus, Profile, ProfileLearner, Settings};
use triple_buffer::{Input, Output, triple_buffer};

#[derive(Clone, Default)]
struct VersionedProfile {
    generation: u64,
    profile: Option<Profile>,
}

/// The result of a Learn pass: final, or provisional in a preview.
#[derive(Clone)]
struct Capture {
    generation: u64,
    /// The number of Learn passes that ended before this one.
    learn_index: u64,
    status: LearnStatus,
    profile: Profile,
}

impl Capture {
    fn update(&mut self, learner: &ProfileLearner, generation: u64, learn_index: u64) {
        (self.generation, self.learn_index) = (generation, learn_index);
        self.status = learner.finish(&mut self.profile);
    }
}

/// The store's ends of the triple buffers.
struct Connection {
    loads: Input<VersionedProfile>,
    /// The latest successful pass.
    captures: Output<Capture>,
    previews: Output<Capture>,
}

#[derive(Default)]
struct StoreState {
    loaded: VersionedProfile,
    connection: Option<Connection>,
}

impl StoreState {
    /// The latest successful capture since the last load, or else the loaded profile.
    fn select_profile(&mut self, learn_stop_count: u64) -> Option<&Profile> {
        let learned = self.connection.as_mut().and_then(|connection| {
            // Reading the preview first guarantees that any capture sent before it is visible too.
            let preview = connection.previews.read();
            let ended_preview = (preview.learn_index < learn_stop_count).then_some(preview);
            let mut candidates = ended_preview
                .into_iter()
                .chain([connection.captures.read()]);
            candidates.find(|capture| {
                capture.status == LearnStatus::Captured
                    && capture.generation == self.loaded.generation
            })
        });
        learned
            .map(|capture| &capture.profile)
            .or(self.loaded.profile.as_ref())
    }
}

/// The project's noise profile. Not for the audio thread, because it locks.
#[derive(Default)]
pub struct ProfileStore {
    state: Mutex<StoreState>,
    learn_stop_count: Arc<AtomicU64>,
}

impl ProfileStore {
    /// The latest profile, loaded or learned.
    pub fn get(&self) -> Option<Profile> {
        let mut state = lock(&self.state);
        state.select_profile(self.learn_stop_count()).cloned()
    }

    pub fn has_profile(&self) -> bool {
        let mut state = lock(&self.state);
        state.select_profile(self.learn_stop_count()).is_some()
    }

    fn learn_stop_count(&self) -> u64 {
        self.learn_stop_count.load(Ordering::Acquire)
    }

    /// The status that the current Learn pass would end with, given no further input.
    pub(crate) fn preview_status(&self) -> LearnStatus {
        match &mut lock(&self.state).connection {
            Some(connection) => connection.previews.read().status,
            None => LearnStatus::Idle,
        }
    }

    /// Returns a callback that must be called, from any thread, whenever Learn is switched off.
    pub(crate) fn make_learn_stop_callback(&self) -> impl Fn() + use<> {
        let learn_stop_count = Arc::clone(&self.learn_stop_count);
        move || {
            learn_stop_count.fetch_add(1, Ordering::Release);
        }
    }

    /// Replaces the profile. A running engine applies it at its next block.
    pub fn set(&self, profile: Option<Profile>) {
        let state = &mut *lock(&self.state);
        state.loaded = VersionedProfile {
            generation: state.loaded.generation + 1,
            profile,
        };
        if let Some(connection) = &mut state.connection {
            connection.loads.write(state.loaded.clone());
        }
    }

    /// Sets the current profile on `engine` and returns its port. Disconnects any previous port.
    pub(crate) fn connect(&self, engine: &mut Engine, learner: ProfileLearner) -> ProfilePort {
        let mut state = lock(&self.state);
        let learn_index = self.learn_stop_count();
        state.loaded.profile = state.select_profile(learn_index).cloned();
        engine.set_profile(state.loaded.profile.as_ref());

        let generation = state.loaded.generation;
        let initial_capture = Capture {
            generation,
            learn_index,
            status: LearnStatus::TooShort,
            profile: learner.allocate_profile(),
        };
        let (load_sender, loads) = triple_buffer(&VersionedProfile::default());
        let (captures, capture_receiver) = triple_buffer(&initial_capture);
        let (previews, preview_receiver) = triple_buffer(&initial_capture);
        state.connection = Some(Connection {
            loads: load_sender,
            captures: capture_receiver,
            previews: preview_receiver,
        });
        ProfilePort {
            learner,
            status: LearnStatus::Idle,
            loads,
            captures,
            previews,
            generation,
            learn_index,
            learn_stop_count: Arc::clone(&self.learn_stop_count),
        }
    }
}

/// The audio thread's end, which runs the learner. Every method is wait-free and allocates nothing.
pub(crate) struct ProfilePort {
    learner: ProfileLearner,
    status: LearnStatus,
    loads: Output<VersionedProfile>,
    captures: Input<Capture>,
    previews: Input<Capture>,
    generation: u64,
    learn_index: u64,
    learn_stop_count: Arc<AtomicU64>,
}

impl ProfilePort {
    /// The progress of the current Learn pass, or the result of the last one.
    pub fn status(&self) -> LearnStatus {
        self.status
    }

    fn is_learning(&self) -> bool {
        matches!(self.status, LearnStatus::Learning { .. })
    }

    pub fn has_pending_load(&self) -> bool {
        self.loads.updated()
    }

    pub fn apply_pending_load(&mut self, engine: &mut Engine) {
        let loaded = self.loads.read();
        self.generation = loaded.generation;
        engine.set_profile(loaded.profile.as_ref());
        if self.is_learning() {
            self.send_preview();
        }
    }

    /// Starts or ends a Learn pass as `settings.learn` requires. A capture is set on `engine`.
    pub fn update_learn_pass(&mut self, engine: &mut Engine, settings: &Settings) {
        let learn_stop_count = self.learn_stop_count.load(Ordering::Acquire);
        // Learn may have been switched off and on again since the previous call.
        if self.is_learning() && (!settings.learn || learn_stop_count != self.learn_index) {
            let capture = self.captures.input_buffer_mut();
            capture.update(&self.learner, self.generation, self.learn_index);
            self.status = capture.status;
            if capture.status == LearnStatus::Captured {
                engine.set_profile(Some(&capture.profile));
                self.captures.publish();
            }
        }
        self.learn_index = learn_stop_count;
        if settings.learn && !self.is_learning() {
            self.learner.start(settings);
            self.send_preview();
        }
    }

    /// Passes a block of input to the learner, if a pass is in progress. Returns whether
    /// [`Self::status`] was updated.
    #[inline]
    pub fn push_input(&mut self, channels: &[&mut [f32]]) -> bool {
        let has_new_frame = self.is_learning() && matches!(self.learner.push(channels), Ok(1..));
        if has_new_frame {
            self.send_preview();
        }
        has_new_frame
    }

    fn send_preview(&mut self) {
        let preview = self.previews.input_buffer_mut();
        preview.update(&self.learner, self.generation, self.learn_index);
        self.previews.publish();
        self.status = LearnStatus::Learning {
            seconds: self.learner.captured_seconds(),
        };
    }
}
