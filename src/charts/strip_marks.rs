//! What a view marks on the history strip.

use icesonde_core::SnapshotId;
use icesonde_protocol::report::History;
use leptos::prelude::*;

use super::rect;
use super::timeline::TimeAxis;

#[derive(Clone, PartialEq, Default)]
pub struct StripMarks {
    pub span: Option<(SnapshotId, SnapshotId)>,
    /// Each with its name, which is also its class.
    pub points: Vec<(SnapshotId, &'static str)>,
}

impl StripMarks {
    pub fn provide(marks: impl Fn() -> Self + Send + Sync + 'static) {
        provide_context(Memo::new(move |_| marks()));
    }

    pub(super) fn of_view() -> Signal<Self> {
        use_context::<Memo<Self>>().map_or_else(Signal::default, Signal::from)
    }

    pub(super) fn draw(
        &self,
        history: &History,
        axis: TimeAxis,
        top: f64,
        bottom: f64,
    ) -> Vec<AnyView> {
        let x = |id| {
            history
                .commits
                .iter()
                .find(|commit| commit.snapshot == id)
                .map(|commit| axis.x(commit.time_ms))
        };
        let span = self
            .span
            .and_then(|(from, to)| Some(band(x(from)?, x(to)?, top, bottom)));
        // A check that is true is half as tall, so that colour is not all that tells.
        let point = |(id, name): &(_, &str)| {
            let top = if *name == "true" {
                (top + bottom) / 2.0
            } else {
                top
            };
            Some(rect(
                format!("probe {name}"),
                x(*id)? - 1.5,
                top,
                3.0,
                bottom - top,
            ))
        };
        span.into_iter()
            .chain(self.points.iter().filter_map(point))
            .collect()
    }
}

pub(super) fn band(one: f64, other: f64, top: f64, bottom: f64) -> AnyView {
    rect(
        "band",
        one.min(other),
        top,
        (one - other).abs(),
        bottom - top,
    )
}
