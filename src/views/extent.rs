//! Says that a snapshot is past the limit, and offers the two ways on: a filter, or a sample.

use std::sync::Arc;

use icesonde_core::coverage::{LoadExtent, LoadReport};
use icesonde_core::units::{count, counted};
use leptos::prelude::*;

use super::focus::focus_filter;
use crate::state::Router;
use crate::widgets::Note;

const TOO_LARGE: &str = "This snapshot is too large to read in full.";

/// The link that the notice offers besides a filter.
#[derive(Clone, Copy)]
enum SampleOffer {
    /// Read a sample of this many manifests.
    Read(u32),
    /// Go back from a sample.
    Drop,
}

/// Says how much of the snapshot a load left out. It draws nothing if the load was of all of it.
#[component]
pub fn ExtentNotice(report: Arc<LoadReport>) -> impl IntoView {
    let manifest_count = u64::from(report.coverage.manifests.unwrap_or(0));
    match report.extent {
        LoadExtent::Whole => ().into_any(),
        LoadExtent::Filtered { listed } => {
            let text = format!(
                "Only the {} of {} that can match the filter were read, so there are no totals \
                 for the whole table.",
                count(manifest_count),
                counted(listed.into(), "manifest")
            );
            view! { <Note title=TOO_LARGE text /> }.into_any()
        }
        LoadExtent::Sample { manifests } => {
            let text = format!(
                "The figures cover {} of {}, evenly spaced, and are not extrapolated. Most \
                 partitions are missing or incomplete.",
                count(manifests.into()),
                counted(manifest_count, "manifest")
            );
            let offer = Some(SampleOffer::Drop);
            view! { <LimitNotice title="This is a sample." text offer /> }.into_any()
        }
        LoadExtent::Refused {
            needed,
            limit,
            sample,
        } => {
            let has_filter = Router::get().route.read_untracked().filter.is_some();
            let manifests = if has_filter {
                "The manifests that can match the filter"
            } else {
                "The snapshot's manifests"
            };
            let text = format!(
                "{manifests} list {}. Filter on a partition column to read only the manifests that \
                 can match.",
                needed.describe_excess(limit)
            );
            let offer = (sample > 0).then_some(SampleOffer::Read(sample));
            view! { <LimitNotice title=TOO_LARGE text offer /> }.into_any()
        }
    }
}

/// A warning with a button that leads to the filter, and a link that reads or drops a sample.
#[component]
fn LimitNotice(title: &'static str, text: String, offer: Option<SampleOffer>) -> impl IntoView {
    let router = Router::get();
    let charts_files = router.select(|route| route.view.charts_files());
    let sample_link = move || {
        let offer = offer?;
        // Only the charts can do with a sample.
        let can_use_sample = charts_files.get();
        let text = match offer {
            SampleOffer::Read(_) if !can_use_sample => return None,
            SampleOffer::Read(manifests) => {
                format!("Read a sample of {}", counted(manifests.into(), "manifest"))
            }
            SampleOffer::Drop => "Stop sampling".to_owned(),
        };
        let allows_sample = matches!(offer, SampleOffer::Read(_));
        let href = move || router.href(|route| route.allows_sample = allows_sample);
        Some(view! { <a class="button" href=href>{text}</a> })
    };
    view! {
        <div class="notice warning with-button" role="status">
            <p>
                <strong>{title} " "</strong>
                {text}
            </p>
            <span class="buttons">
                <button on:click=|_| focus_filter()>"Filter"</button>
                {sample_link}
            </span>
        </div>
    }
}
