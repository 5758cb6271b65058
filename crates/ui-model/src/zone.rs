//! Times in UTC or in the reader's zone. A local time carries its offset, so it can be pasted
//! anywhere.

use icesonde_core::units::{time, time_as};
use icesonde_protocol::cell::Cell;

use crate::axis::{Tick, time_ticks};

const MINUTE_MS: i64 = 60_000;

/// The time zone in which the page shows times.
#[derive(Clone, Copy)]
pub enum DisplayZone {
    /// Times are shown as the table records them.
    Utc,
    /// Times are in the reader's zone. The function gives the minutes that its clocks are ahead of
    /// UTC at an instant.
    Local(fn(i64) -> i64),
}

impl DisplayZone {
    /// Gives the words by which a caption names the zone.
    pub fn name(self) -> &'static str {
        match self {
            Self::Utc => "UTC",
            Self::Local(_) => "local time",
        }
    }

    fn offset_minutes(self, ms: i64) -> i64 {
        match self {
            Self::Utc => 0,
            Self::Local(offset_minutes) => offset_minutes(ms),
        }
    }

    fn offset_text(self, ms: i64) -> String {
        let minutes = self.offset_minutes(ms);
        let sign = if minutes < 0 { '-' } else { '+' };
        format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
    }

    /// Shifts an instant so that, formatted as UTC, it reads as this zone's clocks do.
    pub(crate) fn on_clock(self, ms: i64) -> i64 {
        ms.saturating_add(self.offset_minutes(ms) * MINUTE_MS)
    }

    /// Formats an instant in a `strftime` format, followed by `UTC` or the offset.
    pub fn time_as(self, ms: i64, format: &str) -> String {
        let label = match self {
            Self::Utc => " UTC".to_owned(),
            Self::Local(_) => self.offset_text(ms),
        };
        time_as(self.on_clock(ms), format) + &label
    }

    /// Formats an instant's date and time, followed by `UTC` or the offset.
    pub fn time(self, ms: i64) -> String {
        match self {
            Self::Utc => format!("{} UTC", time(ms)),
            Self::Local(_) => self.time_as(ms, "%Y-%m-%d %H:%M:%S"),
        }
    }

    /// Works as [`time_ticks`], at times that are round in this zone.
    pub fn ticks(self, from_ms: i64, to_ms: i64, limit: usize) -> Vec<Tick<i64>> {
        // The offset depends on the instant, so a first guess at the instant finds it.
        let instant = |clock: i64| {
            let guess = clock - self.offset_minutes(clock) * MINUTE_MS;
            clock - self.offset_minutes(guess) * MINUTE_MS
        };
        let from = self.on_clock(from_ms);
        let to = self.on_clock(to_ms);
        let ticks = time_ticks(from, to.max(from), limit).into_iter();
        ticks
            .map(|tick| Tick {
                value: instant(tick.value).clamp(from_ms, to_ms),
                ..tick
            })
            .collect()
    }

    /// Rewrites the times among these cells, and if there are any, the title that says UTC.
    pub fn localize_cells<'a>(
        self,
        title: &mut String,
        cells: impl IntoIterator<Item = &'a mut Cell>,
    ) {
        if let Self::Utc = self {
            return;
        }
        for cell in cells {
            if let Cell::Time(ms) = *cell {
                *cell = Cell::Text(self.time_as(ms, "%Y-%m-%d %H:%M:%S%.3f"));
                *title = title.replace("(UTC)", "(local)");
            }
        }
    }
}
