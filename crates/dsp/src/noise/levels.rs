//! Tracks the noise floor and the programme peak, which separate programme from noise.
//!
//! An entry is a level more than `ENTRY_THRESHOLD` above the floor. Within `MAX_PEAK_DISTANCE` of the
//! peak it is programme, regardless of its spectrum. All levels are log₂ power, and only their
//! differences are used.

use crate::math::vector::DB_PER_POWER_DOUBLING;

/// The interval between calls of [`ProgrammeLevels::update`].
pub const UPDATE_SECONDS: f32 = 0.032;

/// The floor is the lowest level that was not exceeded for this many updates (0.5 s).
const WINDOW_LENGTH: usize = 16;
/// One-pole coefficient per update. Lower reduces the variance of the level, and delays an entry.
const LEVEL_SMOOTHING: f32 = 0.5;
/// The height above the floor from which a sound is an entry. Lower protects a fade-in sooner, and
/// misclassifies smaller steps of the noise as programme.
const ENTRY_THRESHOLD: f32 = from_db(24.0);
/// The width of the transition of [`ProgrammeLevels::entry`] around `ENTRY_THRESHOLD`.
const ENTRY_TRANSITION: f32 = from_db(4.0);
/// A sound further than this below the peak is not the loudest on the track.
pub const MAX_PEAK_DISTANCE: f32 = from_db(15.0);
/// 1.5 dB/s. Faster tracks rising noise sooner, and detects fewer entries after a long quiet passage.
const FLOOR_RISE: f32 = from_db(1.5) * UPDATE_SECONDS;
/// 0.5 dB/s. Faster accepts quieter programme sooner, and also loud noise in a long pause.
const PEAK_DECAY: f32 = from_db(0.5) * UPDATE_SECONDS;
/// A peak this far above the level may be an outlier, and decays at `OUTLIER_DECAY` (10 dB/s).
const OUTLIER_HEIGHT: f32 = from_db(60.0);
const OUTLIER_DECAY: f32 = from_db(10.0) * UPDATE_SECONDS;
/// The largest range of a window's levels that counts as stationary.
const MAX_STATIONARY_RANGE: f32 = from_db(6.0);
/// A floor this far below the room tone is a gap in it.
const MIN_GAP_DEPTH: f32 = from_db(20.0);
/// A stationary level within this distance of the room tone ends a gap. A level this far above the gap
/// counts toward `GAP_TIMEOUT_UPDATES`.
const GAP_MARGIN: f32 = from_db(12.0);
/// A gap becomes the floor after this many updates (2 s) of sound that is not the room tone.
const GAP_TIMEOUT_UPDATES: u8 = 64;

pub const fn from_db(db: f32) -> f32 {
    db / DB_PER_POWER_DOUBLING
}

#[derive(Clone, Copy, Default)]
pub struct ProgrammeLevels {
    /// The smoothed levels, latest first.
    window: [f32; WINDOW_LENGTH],
    update_count: usize,
    peak: f32,
    /// None until the window is full.
    floor: Option<f32>,
    /// The latest floor that was stationary. It is held through a gap.
    room_tone: Option<f32>,
    gap_update_count: u8,
    is_room_tone: bool,
}

impl ProgrammeLevels {
    /// `log_power` is that of the latest `UPDATE_SECONDS`. Do not call it for digital silence.
    pub fn update(&mut self, log_power: f32) {
        if self.update_count == 0 {
            (self.window[0], self.peak) = (log_power, log_power);
        }
        let level = self.level() + LEVEL_SMOOTHING * (log_power - self.level());
        self.window.copy_within(..WINDOW_LENGTH - 1, 1);
        self.window[0] = level;
        let is_outlier = self.depth_below_peak() > OUTLIER_HEIGHT;
        let decay = if is_outlier {
            OUTLIER_DECAY
        } else {
            PEAK_DECAY
        };
        self.peak = level.max(self.peak - decay);
        self.update_count = (self.update_count + 1).min(WINDOW_LENGTH);
        if self.update_count == WINDOW_LENGTH {
            self.update_floor();
        }
    }

    fn update_floor(&mut self) {
        let maximum = self.window.into_iter().fold(f32::MIN, f32::max);
        let minimum = self.window.into_iter().fold(f32::MAX, f32::min);
        let is_stationary = maximum - minimum < MAX_STATIONARY_RANGE;
        let rise = if self.is_programme() { 0.0 } else { FLOOR_RISE };
        let mut floor = self
            .floor
            .map_or(maximum, |floor| maximum.min(floor + rise));
        self.floor = Some(floor);

        self.is_room_tone = false;
        if let Some(room_tone) = self.room_tone_before_gap() {
            self.gap_update_count += u8::from(self.level() > floor + GAP_MARGIN);
            if is_stationary && (maximum - room_tone).abs() < GAP_MARGIN {
                floor = maximum;
            } else if self.gap_update_count == GAP_TIMEOUT_UPDATES {
                self.room_tone = None;
            }
            self.floor = Some(floor);
        } else {
            self.gap_update_count = 0;
            self.is_room_tone = is_stationary && maximum - floor < MAX_STATIONARY_RANGE / 2.0;
            if self.is_room_tone {
                self.room_tone = Some(maximum);
            }
        }
    }

    fn room_tone_before_gap(&self) -> Option<f32> {
        let floor = self.floor?;
        self.room_tone.filter(|level| level - floor > MIN_GAP_DEPTH)
    }

    fn level(&self) -> f32 {
        self.window[0]
    }

    pub fn floor(&self) -> Option<f32> {
        self.floor
    }

    pub fn peak(&self) -> f32 {
        self.peak
    }

    /// The level minus the floor, or 0 while there is no floor.
    pub fn height_above_floor(&self) -> f32 {
        self.floor.map_or(0.0, |floor| self.level() - floor)
    }

    pub fn depth_below_peak(&self) -> f32 {
        self.peak - self.level()
    }

    /// From 0 to 1: whether the level is far above the floor, and above any room tone that a gap interrupted.
    pub fn entry(&self) -> f32 {
        let height = (self.room_tone_before_gap())
            .map_or(self.height_above_floor(), |level| self.level() - level);
        ((height - ENTRY_THRESHOLD) / ENTRY_TRANSITION + 0.5).clamp(0.0, 1.0)
    }

    /// Whether the current sound is an entry, and the loudest on the track.
    pub fn is_programme(&self) -> bool {
        self.entry() > 0.5 && self.depth_below_peak() < MAX_PEAK_DISTANCE
    }

    /// Whether the current sound is stationary and at the floor, outside a gap.
    pub fn is_room_tone(&self) -> bool {
        self.is_room_tone
    }
}
