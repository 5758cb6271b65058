//! Times in UTC or in the reader's zone. A local time carries its offset, so it can be pasted anywhere.

use icesonde_protocol::cell::Cell;

use crate::axis::time_ticks;
use crate::units::{time, time_as};

const MINUTE_MS: i64 = 60_000;

#[derive(Clone, Copy)]
pub enum DisplayZone {
    Utc,
    /// For an instant, the minutes that its clocks are ahead of UTC.
    Local(fn(i64) -> i64),
}

impl DisplayZone {
    pub fn name(self) -> &'static str {
        if let Self::Utc = self {
            "UTC"
        } else {
            "local time"
        }
    }

    fn offset_minutes(self, ms: i64) -> i64 {
        if let Self::Local(offset_minutes) = self {
            offset_minutes(ms)
        } else {
            0
        }
    }

    fn offset_text(self, ms: i64) -> String {
        let offset_minutes = self.offset_minutes(ms);
        format!(
            "{}{:02}:{:02}",
            if offset_minutes < 0 { '-' } else { '+' },
            offset_minutes.abs() / 60,
            offset_minutes.abs() % 60
        )
    }

    pub(crate) fn on_clock(self, ms: i64) -> i64 {
        ms.saturating_add(self.offset_minutes(ms) * MINUTE_MS)
    }

    /// In a `strftime` format, and labelled.
    pub fn time_as(self, ms: i64, format: &str) -> String {
        let label = if let Self::Utc = self {
            " UTC".to_owned()
        } else {
            self.offset_text(ms)
        };
        time_as(self.on_clock(ms), format) + &label
    }

    pub fn time(self, ms: i64) -> String {
        if let Self::Utc = self {
            format!("{} UTC", time(ms))
        } else {
            self.time_as(ms, "%Y-%m-%d %H:%M:%S")
        }
    }

    /// As [`time_ticks`], at times that are round in this zone.
    pub fn ticks(self, from_ms: i64, to_ms: i64, limit: usize) -> Vec<(i64, String)> {
        let instant = |clock: i64| {
            clock - self.offset_minutes(clock - self.offset_minutes(clock) * MINUTE_MS) * MINUTE_MS
        };
        let (from, to) = (self.on_clock(from_ms), self.on_clock(to_ms));
        let ticks = time_ticks(from, to.max(from), limit).into_iter();
        ticks
            .map(|(clock, text)| (instant(clock).clamp(from_ms, to_ms), text))
            .collect()
    }

    /// Rewrites the times among these cells, and if there are any, the title that says UTC.
    pub fn convert<'a>(self, title: &mut String, cells: impl IntoIterator<Item = &'a mut Cell>) {
        for cell in cells {
            if let (Self::Local(_), &mut Cell::Time(ms)) = (self, &mut *cell) {
                *cell = Cell::Text(self.time_as(ms, "%Y-%m-%d %H:%M:%S%.3f"));
                *title = title.replace("(UTC)", "(local)");
            }
        }
    }
}
