//! What a view marks on the history strip.

use icesonde_core::SnapshotId;
use icesonde_protocol::report::History;
use leptos::prelude::*;

use super::shapes::{band, rect};
use super::time_axis::TimeAxis;

/// The stretch of history between two snapshots.
#[derive(Clone, Copy, PartialEq)]
pub struct SnapshotSpan {
    /// The snapshot at which it starts.
    pub from: SnapshotId,
    /// The snapshot at which it ends.
    pub to: SnapshotId,
}

impl SnapshotSpan {
    /// Makes a span if both of its ends are known.
    pub fn between(from: Option<SnapshotId>, to: Option<SnapshotId>) -> Option<Self> {
        Some(Self {
            from: from?,
            to: to?,
        })
    }
}

/// What a probe has found at one snapshot.
#[derive(Clone, Copy, PartialEq)]
pub enum ProbeMark {
    /// The check is false there.
    False,
    /// The query is running there.
    Running,
    /// The check is true there.
    True,
}

impl ProbeMark {
    /// Every mark, in the order of the legend.
    pub(super) const ALL: [Self; 3] = [Self::False, Self::Running, Self::True];

    /// Returns the mark's name in the legend, which is also its CSS class.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::False => "false",
            Self::Running => "running",
            Self::True => "true",
        }
    }
}

/// The marks that the view in scope adds to the history strip.
#[derive(Clone, PartialEq, Default)]
pub struct StripMarks {
    /// The stretch to shade, if any.
    pub span: Option<SnapshotSpan>,
    /// The mark for each of some snapshots.
    pub points: Vec<(SnapshotId, ProbeMark)>,
}

impl StripMarks {
    /// Has any strip in this view draw the marks that `marks` gives, and follow their changes.
    pub fn provide(marks: impl Fn() -> Self + Send + Sync + 'static) {
        provide_context(Memo::new(move |_| marks()));
    }

    /// Returns the marks of the view in scope, which are none unless it has provided some.
    pub(super) fn get() -> Signal<Self> {
        use_context::<Memo<Self>>().map_or_else(Signal::default, Signal::from)
    }

    /// Draws the marks. One whose snapshot is not in `history` is left out.
    pub(super) fn draw(
        &self,
        history: &History,
        axis: TimeAxis,
        top: f64,
        bottom: f64,
    ) -> Vec<AnyView> {
        let snapshot_x = |id| {
            let commit = history
                .commits
                .iter()
                .find(|commit| commit.snapshot == id)?;
            Some(axis.x(commit.time_ms))
        };

        let mut marks = Vec::new();
        if let Some(span) = self.span
            && let Some(from_x) = snapshot_x(span.from)
            && let Some(to_x) = snapshot_x(span.to)
        {
            marks.push(band(from_x, to_x, top, bottom));
        }
        for &(id, mark) in &self.points {
            let Some(x) = snapshot_x(id) else { continue };
            // A check that is true is half as tall, so that colour is not all that tells.
            let top = if mark == ProbeMark::True {
                (top + bottom) / 2.0
            } else {
                top
            };
            let class = format!("probe {}", mark.name());
            marks.push(rect(class, x - 1.5, top, 3.0, bottom - top));
        }
        marks
    }
}
