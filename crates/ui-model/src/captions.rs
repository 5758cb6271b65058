//! The words on headline figures and charts, which say when a number is partial or only claimed.

use std::ops::RangeInclusive;

use icesonde_client::bundle::BundleTerms;
use icesonde_core::SnapshotId;
use icesonde_core::commits::median_gap_ms;
use icesonde_core::coverage::Coverage;
use icesonde_core::relation::ReadTotals;
use icesonde_core::selection::FileSelection;
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::units::{
    bytes, compact_count, count, counted, duration_text, percent, ratio, time_as,
};
use icesonde_protocol::report::{
    History, Measure, SizeReport, SkewReport, SnapshotFigures, format_measure,
};

use crate::zone::DisplayZone;

/// One headline figure, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    /// The words that say what the figure is.
    pub label: &'static str,
    /// The figure, after `≈` if it is only claimed, or `≥` if it is partial.
    pub value: String,
    /// The smaller text that goes with the figure. It may be empty.
    pub note: String,
    /// Whether it is anything less than a whole count of the manifests.
    pub is_unsure: bool,
}

/// Words the figures for rows, bytes, data files, delete files and partitions.
/// `selection` is the one that the figures were counted under.
pub fn tiles(figures: &SnapshotFigures, selection: &FileSelection) -> [Tile; 5] {
    let SnapshotFigures {
        coverage,
        all,
        is_all_read,
        selected,
        stated,
        ..
    } = figures;
    let shown = selected.as_ref().unwrap_or(all);

    let rows = rows_tile(figures, shown);

    // The summary's size includes delete files, so it stands for the data only if there are none.
    let stated_bytes = if stated.delete_files == Some(0) {
        stated.bytes
    } else {
        None
    };
    let exact_bytes = if shown.data_bytes >= 1024 {
        format!("{} B", count(shown.data_bytes))
    } else {
        String::new()
    };
    let data = tile(
        figures,
        "Data size",
        |totals| totals.data_bytes,
        bytes,
        stated_bytes,
        exact_bytes,
    );

    let data_files = tile(
        figures,
        "Data files",
        |totals| totals.data_files,
        count,
        stated.data_files,
        mean_size(shown.data_bytes, shown.data_files),
    );

    let delete_note = if shown.delete_files > 0 {
        let records = shown
            .position_deletes
            .saturating_add(shown.equality_deletes);
        counted(records, "delete record")
    } else {
        String::new()
    };
    let mut delete_files = tile(
        figures,
        "Delete files",
        |totals| totals.delete_files,
        count,
        stated.delete_files,
        delete_note,
    );
    // A selection by size goes by each file's own size, a delete file's too.
    if selection.size.is_some() && coverage.is_complete() && *is_all_read {
        delete_files.note = format!("of {} have this size", count(all.delete_files));
    }

    let partitions = tile(
        figures,
        "Partitions",
        |totals| totals.partitions,
        count,
        None,
        mean_size(shown.data_bytes, shown.partitions),
    );

    [rows, data, data_files, delete_files, partitions]
}

/// Words the number of rows, which is only a lower bound if some file records no count.
fn rows_tile(figures: &SnapshotFigures, shown: &SnapshotTotals) -> Tile {
    if let Some(live) = &figures.live_rows {
        return live_rows_tile(live, shown.record_count);
    }
    let exact = if shown.record_count >= ROUNDED_FROM {
        count(shown.record_count)
    } else {
        String::new()
    };
    let mut rows = tile(
        figures,
        "Rows, before deletes",
        |totals| totals.record_count,
        short_count,
        figures.stated.record_count,
        exact,
    );
    if figures.coverage.is_complete() && shown.files_without_record_count > 0 {
        let files = counted(shown.files_without_record_count, "file");
        rows.value = format!("≥ {}", rows.value);
        rows.note = format!("{files} with no row count");
        rows.is_unsure = true;
    }
    rows
}

/// Words the rows that are left after deletes, as a lower bound unless the manifests tell exactly.
fn live_rows_tile(live: &RangeInclusive<u64>, before_deletes: u64) -> Tile {
    let fewest = *live.start();
    let is_exact = fewest == *live.end();
    let note = if fewest < before_deletes {
        format!("{} before deletes", count(before_deletes))
    } else if fewest >= ROUNDED_FROM {
        count(fewest)
    } else {
        String::new()
    };
    Tile {
        label: "Live rows",
        value: format!(
            "{}{}",
            if is_exact { "" } else { "≥ " },
            short_count(fewest)
        ),
        note,
        is_unsure: !is_exact,
    }
}

/// Words one figure. `stated` is what the commit claims for it, and `note` is shown only with a
/// whole count of all the files.
fn tile(
    figures: &SnapshotFigures,
    label: &'static str,
    pick: fn(&SnapshotTotals) -> u64,
    format: fn(u64) -> String,
    stated: Option<u64>,
    note: String,
) -> Tile {
    let SnapshotFigures {
        coverage,
        all,
        is_all_read,
        selected,
        ..
    } = figures;
    let shown = format(pick(selected.as_ref().unwrap_or(all)));
    // The commit's claim is about every file, so it says nothing of a selection.
    let stated = if selected.is_none() {
        stated.map(format)
    } else {
        None
    };

    let (value, note) = if coverage.is_complete() {
        let note = if !is_all_read {
            "selected".to_owned()
        } else if selected.is_some() {
            format!("selected, of {}", format(pick(all)))
        } else {
            note
        };
        (shown, note)
    } else if coverage.read == 0 {
        match stated {
            Some(stated) => (
                format!("≈ {stated}"),
                "from the snapshot summary".to_owned(),
            ),
            None => ("–".to_owned(), "no manifest read".to_owned()),
        }
    } else {
        let note = match stated {
            Some(stated) => format!("snapshot summary: {stated}"),
            None => "partial".to_owned(),
        };
        (format!("≥ {shown}"), note)
    };
    Tile {
        label,
        value,
        note,
        is_unsure: !coverage.is_complete(),
    }
}

/// Words the mean size of some files or partitions. The text is empty if there are none.
fn mean_size(total_bytes: u64, parts: u64) -> String {
    match total_bytes.checked_div(parts) {
        Some(mean) => format!("mean {}", bytes(mean)),
        None => String::new(),
    }
}

/// A count of rows from this on is rounded, and given exactly in the note.
const ROUNDED_FROM: u64 = 10_000_000;

fn short_count(value: u64) -> String {
    if value >= ROUNDED_FROM {
        compact_count(value)
    } else {
        count(value)
    }
}

/// Says how many manifests an answer rests on, or gives `None` if it rests on all.
pub fn partial_coverage(coverage: Coverage) -> Option<String> {
    match coverage.manifests {
        _ if coverage.is_complete() => None,
        Some(all) => Some(format!(
            "partial: {} of {}",
            count(coverage.read.into()),
            counted(all.into(), "manifest")
        )),
        None => Some("manifest list not read".to_owned()),
    }
}

/// Captions the timeline, or gives `None` for a table with no commits.
pub fn timeline(history: &History, zone: DisplayZone) -> Option<String> {
    let times = || history.commits.iter().map(|commit| commit.time_ms);
    let [first, last] =
        [times().min()?, times().max()?].map(|ms| time_as(zone.on_clock(ms), "%-d %b %Y"));
    let days = if first == last {
        first
    } else {
        format!("{first} to {last}")
    };
    Some(format!(
        "{} · {days}, {} · click to select, drag to compare, ← → to step",
        counted(history.commits.len() as u64, "snapshot"),
        zone.name()
    ))
}

/// Captions the histogram of sizes. The text is empty if the report has no median.
pub fn sizes(report: &SizeReport) -> String {
    let Some((_, median)) = report
        .percentiles
        .iter()
        .find(|(percent, _)| *percent == 50)
    else {
        return String::new();
    };
    let small = percent(report.small_files as f64 / report.files as f64);
    format!(
        "{small} of files are under {} · median {}",
        bytes(report.small_size),
        bytes(*median)
    )
}

/// Says how many times the median the largest partition is. It is `None` where the median is zero.
pub fn largest_over_median(report: &SkewReport) -> Option<String> {
    let largest = report.ranked.first()?.value;
    (report.median > 0.0).then(|| ratio(largest as f64 / report.median))
}

/// Gives the percentage that the top 1% of partitions hold, or `None` if the total is zero.
pub fn top_share(report: &SkewReport) -> Option<String> {
    (report.total > 0).then(|| percent(report.top_total as f64 / report.total as f64))
}

/// Formats the partitions' median. A count that falls between two keeps its half.
pub fn median(report: &SkewReport) -> String {
    let half = if report.measure != Measure::Bytes && report.median.fract() > 0.0 {
        ".5"
    } else {
        ""
    };
    format!(
        "{}{half}",
        format_measure(report.measure, report.median as u64)
    )
}

/// Sums up the skew in a phrase, which is empty if there is nothing to compare.
pub fn skew(report: &SkewReport) -> String {
    match (largest_over_median(report), top_share(report)) {
        _ if report.partitions < 2 => String::new(),
        (Some(times), _) => format!("largest is {times} the median"),
        (None, Some(share)) => format!("the median is zero · the top 1% of partitions has {share}"),
        (None, None) => String::new(),
    }
}

fn seconds(ms: i64) -> String {
    let decimals = if ms < 1000 { 2 } else { 1 };
    format!("{:.*} s", decimals, ms as f64 / 1000.0)
}

/// Says what a running scan has read, against the most that it may.
pub fn scan_progress(read: ReadTotals, planned: ReadTotals, took_ms: i64) -> String {
    let files = counted(planned.files, "file");
    let most = bytes(planned.bytes);
    format!(
        "{} · read {} of at most {most}, from {} of {files}",
        seconds(took_ms),
        bytes(read.bytes),
        count(read.files)
    )
}

/// Says what a finished scan has read, and how long it took.
pub fn scan_summary(read: ReadTotals, took_ms: i64) -> String {
    match read.files {
        0 => format!("{} · no data file read", seconds(took_ms)),
        files => format!(
            "{} · read {} from {}",
            seconds(took_ms),
            bytes(read.bytes),
            counted(files, "file")
        ),
    }
}

/// Says that a planned scan may read more than `budget` bytes.
pub fn over_budget(planned: ReadTotals, budget: u64) -> String {
    let files = counted(planned.files, "file");
    let most = bytes(planned.bytes);
    let budget = bytes(budget);
    format!("the scan may read up to {most} from {files}, which exceeds the scan limit of {budget}")
}

/// Says what a share bundle covers, as a noun phrase.
pub fn bundle_extent(terms: &BundleTerms) -> String {
    let snapshots = match &terms.snapshot {
        Some(id) => format!("snapshot {id}"),
        None => "all history".to_owned(),
    };
    let content = if terms.has_data {
        "the metadata and data"
    } else {
        "the metadata"
    };
    format!("{content} of {snapshots}")
}

/// Sums up row changes, from their counts by `_change_type`.
pub fn describe_changes(counts: &[(String, u64)]) -> String {
    let rows_of = |kind: &str| {
        counts
            .iter()
            .find(|(name, _)| name == kind)
            .map_or(0, |(_, count)| *count)
    };
    let updates = match rows_of("UPDATE_AFTER") {
        0 => String::new(),
        rows => format!(", {} updated", count(rows)),
    };
    format!(
        "{} inserted, {} deleted{updates}",
        count(rows_of("INSERT")),
        count(rows_of("DELETE")),
    )
}

/// Writes the query for the open table's row changes between two versions. The columns of `key`
/// pair rows as updates.
pub fn changes_query(
    from: Option<String>,
    to: SnapshotId,
    key: &[String],
    filter: Option<&str>,
) -> String {
    let string = |text: &String| icesonde_core::quoting::quoted("'", text);
    let from = from.as_ref().map_or("NULL".to_owned(), string);
    let key: String = key
        .iter()
        .map(|column| format!(", {}", string(column)))
        .collect();
    let filter = filter
        .map(|sql| format!("\nWHERE {sql}"))
        .unwrap_or_default();
    format!("SELECT *\nFROM changes(t, {from}, '{to}'{key}){filter}")
}

/// Captions a chart that has `read` of its `planned` points, on a line of `commits`.
pub fn sampled(read: usize, planned: usize, commits: usize) -> String {
    let part = format!(
        "{} of {}",
        count(read as u64),
        counted(commits as u64, "snapshot")
    );
    match read {
        0 => String::new(),
        _ if read == commits => format!("all {}", counted(commits as u64, "snapshot")),
        _ if read < planned => format!("unfinished: {part}"),
        _ => format!("a sample of {part}; changes between samples are not shown"),
    }
}

/// Says how often a followed table is committed to, as last checked.
pub fn commit_pace(history: &History, checked_ms: i64) -> String {
    let times = Vec::from_iter(history.commits.iter().map(|commit| commit.time_ms));
    let mut parts = vec![format!("Checked {} UTC", time_as(checked_ms, "%H:%M:%S"))];
    if let Some(gap) = median_gap_ms(&times) {
        parts.push(format!("a commit every {}", duration_text(gap)));
    }
    if let Some(last) = times.last() {
        let age = duration_text(checked_ms.saturating_sub(*last));
        parts.push(format!("last commit {age} earlier"));
    }
    parts.join(" · ")
}
