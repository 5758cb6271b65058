//! What each survey would cost. There is no offer for one that has nothing left to read.

use icesonde_core::Cause;
use icesonde_core::amount::total;
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::collect;
use icesonde_protocol::diagnosis::{Collection, CollectionOffer};
use icesonde_table::load_limits::is_within_limit;

use super::analysis::Analysis;

/// Work of at most this many requests starts unasked.
const CHEAP_REQUESTS: u64 = 300;
const CHEAP_BYTES: u64 = 16 << 20;
const KEYS_PER_PAGE: u64 = 1000;

fn offer(work: Collection, action: &str, cost: String, requests: u64) -> Option<CollectionOffer> {
    Some(CollectionOffer {
        work,
        action: action.to_owned(),
        cost,
        is_cheap: requests <= CHEAP_REQUESTS,
    })
}

/// Most commits write a list and one manifest.
fn history_requests(analysis: &Analysis) -> u64 {
    (2 * analysis.table.metadata.snapshots().len()) as u64 + analysis.list.len() as u64
}

pub(crate) fn history(analysis: &Analysis) -> Option<CollectionOffer> {
    let lists = counted(
        analysis.table.metadata.snapshots().len() as u64,
        "manifest list",
    );
    match &analysis.surveys.reachable {
        Some(reachable) if reachable.unread.is_empty() => None,
        Some(reachable) => {
            let cost = format!(
                "{} of the history could not be read.",
                counted(reachable.unread.len() as u64, "file")
            );
            offer(Collection::History, "Read history again", cost, u64::MAX)
        }
        None => {
            let requests = history_requests(analysis);
            let cost = format!(
                "To learn which files each snapshot needs, the page reads {lists} and every distinct manifest: roughly {} requests.",
                count(requests)
            );
            offer(
                Collection::History,
                "Read history",
                cost,
                if is_within_limit(&analysis.list) {
                    requests
                } else {
                    u64::MAX
                },
            )
        }
    }
}

/// It follows the history.
pub(crate) fn listing(analysis: &Analysis) -> Option<CollectionOffer> {
    let pages = (analysis.surveys.reachable.as_ref()?.objects.len() as u64)
        .div_ceil(KEYS_PER_PAGE)
        .max(1);
    let cost = format!(
        "To learn what is really stored, the page lists the location: {} or more.",
        counted(pages, "request")
    );
    match &analysis.surveys.inventory {
        None => offer(Collection::Listing, "List the location", cost, pages * 10),
        Some(Err(problem)) if problem.cause == Cause::Denied => {
            offer(Collection::Listing, "List it again", cost, u64::MAX)
        }
        Some(_) => None,
    }
}

pub(crate) fn bounds(analysis: &Analysis) -> Option<CollectionOffer> {
    if analysis.need_whole().is_err() || collect::bounds::of(analysis).is_some() {
        return None;
    }
    let (manifests, size) = (
        analysis.data_manifests().count() as u64,
        total(
            analysis
                .data_manifests()
                .filter_map(|one| one.manifest_length),
        ),
    );
    let cost = format!(
        "For the bounds of {}, the page decodes {} ({}) again.",
        counted(collect::bounds::wanted(analysis).len() as u64, "column"),
        counted(manifests, "manifest"),
        bytes(size)
    );
    offer(
        Collection::Bounds,
        "Read column bounds",
        cost,
        if size > CHEAP_BYTES {
            u64::MAX
        } else {
            manifests
        },
    )
}

/// They follow the bounds, which they are compared with.
pub(crate) fn footers(analysis: &Analysis) -> Option<CollectionOffer> {
    collect::bounds::of(analysis)?;
    let unread = collect::footers::unread(analysis);
    let (files, was_tried) = (
        unread.len() as u64,
        unread.iter().any(|one| {
            analysis
                .surveys
                .footers
                .contains_key(analysis.live.path(*one))
        }),
    );
    let cost = format!(
        "For real row counts, sizes and bounds, the page reads the footers of {}: a request or two and about 32 KiB each.",
        counted(files, "file")
    );
    offer(
        Collection::Footers,
        "Read footers",
        cost,
        if was_tried { u64::MAX } else { files },
    )
    .filter(|_| files > 0)
}

/// All that the checks can use.
pub(crate) fn for_checks(analysis: &Analysis) -> [Option<CollectionOffer>; 4] {
    [
        bounds(analysis),
        history(analysis),
        listing(analysis),
        footers(analysis),
    ]
}

pub(crate) fn row_groups(files: u64) -> Option<CollectionOffer> {
    let cost = format!(
        "For row groups and pages, the page reads the footers and page indexes of {}: one to three requests each.",
        counted(files, "kept file")
    );
    offer(Collection::RowGroups, "Read footers", cost, files * 2).filter(|_| files > 0)
}
