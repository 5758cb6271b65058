//! Says that a snapshot is past the limit, and offers the two ways on: a filter, or a sample.

use icesonde_core::coverage::{LoadExtent, LoadReport};
use icesonde_ui_model::units::{count, counted};
use leptos::prelude::*;

use super::filter::focus_filter;
use crate::state::App;
use crate::widgets::note;

pub fn extent_notice(report: &LoadReport) -> AnyView {
    let (app, all) = (App::get(), report.coverage.manifests.unwrap_or(0).into());
    let manifests = |number: u32| counted(number.into(), "manifest");
    let (title, text, other) = match report.extent {
        LoadExtent::Whole => return ().into_any(),
        LoadExtent::Filtered { listed } => {
            let text = format!(
                "Only the {} of {} that can match the filter were read, so there are no totals for the whole table.",
                count(all),
                manifests(listed)
            );
            return note("This snapshot is too large to read whole.", text);
        }
        LoadExtent::Sample { manifests: sample } => (
            "This is a sample.",
            format!(
                "The figures count {} of {}, evenly spaced, and are not scaled up. Most partitions are missing or incomplete.",
                count(sample.into()),
                counted(all, "manifest")
            ),
            Some(("Drop the sample".to_owned(), false)),
        ),
        LoadExtent::Refused {
            needed,
            limit,
            sample,
        } => (
            "This snapshot is too large to read whole.",
            format!(
                "{} list {}. A filter on a partition column reads only the manifests that can match.",
                if app.route.with_untracked(|route| route.filter.is_some()) {
                    "The manifests that can match"
                } else {
                    "Its manifests"
                },
                needed.against(limit)
            ),
            (sample > 0).then(|| (format!("Read a sample of {}", manifests(sample)), true)),
        ),
    };
    let is_charted = app.select(|route| route.view.charts_files());
    // Only the charts can do with a sample.
    let other = move || {
        let (label, allows_sample) = other
            .clone()
            .filter(|(_, allows_sample)| is_charted.get() || !allows_sample)?;
        Some(
            view! { <a class="button" href=move || app.href(|route| route.allows_sample = allows_sample)>{label}</a> },
        )
    };
    view! {
        <div class="notice warning with-button" role="status">
            <p><strong>{title}" "</strong>{text}</p>
            <span class="buttons"><button on:click=|_| focus_filter()>"Filter"</button>{other}</span>
        </div>
    }
    .into_any()
}
