//! Offers the reading that a diagnosis still needs, and says what it would cost.
//!
//! Each function returns `None` if there is nothing left to read, or if other reading comes first.

use icesonde_core::Cause;
use icesonde_core::amount::saturating_sum;
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::collect;
use icesonde_maintenance::collect::collected::RowSample;
use icesonde_maintenance::layout::files_to_sample;
use icesonde_protocol::diagnosis::{CollectionOffer, ExtraReading};
use icesonde_spec::partition::PartitionSpec;
use icesonde_table::load_limits::is_within_limit;

use super::analysis::Analysis;

/// Work of at most this many requests starts unasked.
const CHEAP_REQUESTS: u64 = 300;
/// Manifests of more bytes than this are decoded again only when the user asks.
const CHEAP_BYTES: u64 = 16 << 20;
/// How many names one request lists.
const KEYS_PER_PAGE: u64 = 1000;
/// Stands for the number of requests of work that must not start unasked, such as a second try.
const NEVER_CHEAP: u64 = u64::MAX;

fn offer(work: ExtraReading, action: &str, cost: String, requests: u64) -> Option<CollectionOffer> {
    Some(CollectionOffer {
        collection: work,
        label: action.to_owned(),
        cost,
        is_cheap: requests <= CHEAP_REQUESTS,
    })
}

/// Offers to read the lists and manifests of every snapshot, or to try again if that may help.
pub(super) fn history(analysis: &Analysis) -> Option<CollectionOffer> {
    if let Some(reachable) = &analysis.collected.reachable {
        let mut unread = reachable.unread.iter();
        if unread.all(|file| file.problem.cause == Cause::Unsupported) {
            return None;
        }
        let files = counted(reachable.unread.len() as u64, "file");
        let cost = format!("{files} in the snapshot history could not be read.");
        return offer(
            ExtraReading::History,
            "Retry reading snapshots",
            cost,
            NEVER_CHEAP,
        );
    }

    // Most commits write a list and one manifest.
    let snapshots = analysis.table.metadata.snapshots().len() as u64;
    let mut requests = 2 * snapshots + analysis.manifest_list.len() as u64;
    let cost = format!(
        "To find which files each snapshot references, Icesonde reads {} and every distinct \
         manifest: roughly {} requests.",
        counted(snapshots, "manifest list"),
        count(requests)
    );
    if !is_within_limit(&analysis.manifest_list) {
        requests = NEVER_CHEAP;
    }
    offer(ExtraReading::History, "Read all snapshots", cost, requests)
}

/// Offers to list the table's location once the history has been read, or again if it was denied.
pub(super) fn listing(analysis: &Analysis) -> Option<CollectionOffer> {
    let reachable = analysis.collected.reachable.as_ref()?;
    let pages = (reachable.objects.len() as u64)
        .div_ceil(KEYS_PER_PAGE)
        .max(1);
    let cost = format!(
        "To find which files are in storage, Icesonde lists the table location: {} or more.",
        counted(pages, "request")
    );
    match &analysis.collected.listing {
        None => offer(
            ExtraReading::Listing,
            "List table location",
            cost,
            pages * 10,
        ),
        Some(Err(problem)) if problem.cause == Cause::Denied => {
            offer(ExtraReading::Listing, "Retry listing", cost, NEVER_CHEAP)
        }
        Some(_) => None,
    }
}

/// Offers to decode the data manifests again for their column bounds, once all have been read.
pub(super) fn bounds(analysis: &Analysis) -> Option<CollectionOffer> {
    if analysis.require_fully_read().is_err()
        || collect::bounds::collected_columns(analysis).is_some()
    {
        return None;
    }
    let manifests = analysis.data_manifests().count() as u64;
    let size = saturating_sum(
        analysis
            .data_manifests()
            .filter_map(|file| file.manifest_length),
    );
    let cost = format!(
        "To get the lower and upper bounds of {}, Icesonde decodes {} ({}) again.",
        counted(
            collect::bounds::wanted_columns(analysis).len() as u64,
            "column"
        ),
        counted(manifests, "manifest"),
        bytes(size)
    );
    let requests = if size > CHEAP_BYTES {
        NEVER_CHEAP
    } else {
        manifests
    };
    offer(ExtraReading::Bounds, "Read column bounds", cost, requests)
}

/// Offers to read the live files' footers. They follow the bounds, which they are compared with.
pub(super) fn footers(analysis: &Analysis) -> Option<CollectionOffer> {
    collect::bounds::collected_columns(analysis)?;
    let unread = collect::footers::files_with_unread_footers(analysis);
    if unread.is_empty() {
        return None;
    }

    let files = unread.len() as u64;
    let cost = format!(
        "To get actual row counts, sizes and bounds, Icesonde reads the footers of {}: one or two \
         requests and about 32 KiB per file.",
        counted(files, "file")
    );
    let was_tried = unread.iter().any(|file| {
        let path = analysis.live.path(*file);
        analysis.collected.footers.contains_key(path)
    });
    let requests = if was_tried { NEVER_CHEAP } else { files };
    offer(ExtraReading::Footers, "Read footers", cost, requests)
}

/// Offers all the reading that the checks can use.
pub(super) fn for_checks(analysis: &Analysis) -> [Option<CollectionOffer>; 4] {
    [
        bounds(analysis),
        history(analysis),
        listing(analysis),
        footers(analysis),
    ]
}

/// Offers to read the footers and page indexes of so many files, which a filter has kept.
pub(super) fn row_groups(files: u64) -> Option<CollectionOffer> {
    if files == 0 {
        return None;
    }
    let cost = format!(
        "To show row group and page pruning, Icesonde reads the footers and page indexes of {}: \
         one to three requests per file.",
        counted(files, "scanned file")
    );
    offer(ExtraReading::RowGroups, "Read footers", cost, files * 2)
}

/// Offers to read a sample of rows for the estimate of a spec, unless that has been done.
pub(super) fn row_sample(analysis: &Analysis, spec: &PartitionSpec) -> Option<CollectionOffer> {
    if RowSample::collected(analysis, spec).is_some() {
        return None;
    }
    let files = files_to_sample(analysis);
    let all_files = analysis.data_files().count() as u64;
    let chosen = match files.len() as u64 {
        all if all == all_files => format!("all {}", counted(all, "data file")),
        some => format!("{} of {}", count(some), counted(all_files, "data file")),
    };
    let cost = format!(
        "To use actual values, Icesonde reads the partition source columns of {chosen}: {} and at \
         most {}, plus any delete files that apply.",
        counted(saturating_sum(files.iter().map(|file| file.rows)), "row"),
        bytes(saturating_sum(files.iter().map(|file| file.size)))
    );
    offer(ExtraReading::RowSample, "Sample rows", cost, NEVER_CHEAP)
}

/// Offers to find the files in which two snapshots differ, which always starts unasked.
pub(super) fn difference() -> CollectionOffer {
    let cost = "To find the files that differ, Icesonde reads both manifest lists and the \
        manifests that the two snapshots do not share.";
    CollectionOffer {
        collection: ExtraReading::Difference,
        label: "Compare files".to_owned(),
        cost: cost.to_owned(),
        is_cheap: true,
    }
}

/// Offers to add up every column's metrics. It starts unasked, unless the snapshot is past the limit.
pub(super) fn column_totals(analysis: &Analysis) -> CollectionOffer {
    let manifests = counted(analysis.data_manifests().count() as u64, "manifest");
    CollectionOffer {
        collection: ExtraReading::ColumnTotals,
        label: "Read column metrics".to_owned(),
        cost: format!("Icesonde adds up the column metrics in {manifests}. It opens no data file."),
        is_cheap: is_within_limit(&analysis.manifest_list),
    }
}

/// Offers to read the table's earlier metadata files.
pub(super) fn metadata_log(analysis: &Analysis) -> Option<CollectionOffer> {
    if analysis.collected.metadata_versions.is_some() {
        return None;
    }
    let files = analysis.table.metadata.metadata_log.len() as u64;
    let size = files.saturating_mul(analysis.table.metadata_bytes.len() as u64);
    let cost = format!(
        "To find what each version changed, Icesonde reads {}: about {}.",
        counted(files, "earlier metadata file"),
        bytes(size)
    );
    let requests = if size > CHEAP_BYTES {
        NEVER_CHEAP
    } else {
        files
    };
    offer(
        ExtraReading::MetadataLog,
        "Read the metadata log",
        cost,
        requests,
    )
}
