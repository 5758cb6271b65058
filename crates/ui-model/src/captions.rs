//! The words on headline figures and charts, which say when a number is partial or only claimed.

use icesonde_client::bundle::BundleTerms;
use icesonde_core::SnapshotId;
use icesonde_core::commits::usual_gap;
use icesonde_core::coverage::Coverage;
use icesonde_core::relation::ReadTotals;
use icesonde_core::totals::SnapshotTotals;
use icesonde_protocol::report::{
    History, Measure, SizeReport, SkewReport, SnapshotFigures, measured,
};

use crate::units::{bytes, compact, count, counted, percent, ratio, span, time_as};
use crate::zone::DisplayZone;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    pub label: &'static str,
    pub value: String,
    pub note: String,
    /// Whether it is anything less than a whole count of the manifests.
    pub is_unsure: bool,
}

/// Rows, bytes, data files, delete files and partitions. Selected sizes are each file's own, a delete file's too.
pub fn tiles(figures: &SnapshotFigures, selects_sizes: bool) -> [Tile; 5] {
    let SnapshotFigures {
        coverage,
        all,
        is_all_read,
        selected,
        stated,
        ..
    } = figures;
    let shown = selected.as_ref().unwrap_or(all);
    let tile = |label,
                get: fn(&SnapshotTotals) -> u64,
                text: fn(u64) -> String,
                stated: Option<u64>,
                note: String| {
        let (value, note) = match stated.filter(|_| selected.is_none()) {
            _ if coverage.is_whole() && !is_all_read => (text(get(shown)), "selected".to_owned()),
            _ if coverage.is_whole() && selected.is_some() => {
                (text(get(shown)), format!("selected, of {}", text(get(all))))
            }
            _ if coverage.is_whole() => (text(get(shown)), note),
            Some(stated) if coverage.read == 0 => (
                format!("≈ {}", text(stated)),
                "as the commit states".to_owned(),
            ),
            None if coverage.read == 0 => ("–".to_owned(), "no manifest read".to_owned()),
            Some(stated) => (
                format!("≥ {}", text(get(shown))),
                format!("commit states {}", text(stated)),
            ),
            None => (format!("≥ {}", text(get(shown))), "partial".to_owned()),
        };
        Tile {
            label,
            value,
            note,
            is_unsure: !coverage.is_whole(),
        }
    };
    let mean = |total: u64, parts: u64| {
        total
            .checked_div(parts)
            .map(|mean| format!("mean {}", bytes(mean)))
    };
    let exact_rows = if shown.record_count >= ROUNDED_FROM {
        count(shown.record_count)
    } else {
        String::new()
    };
    let exact_bytes = if shown.data_bytes >= 1024 {
        format!("{} B", count(shown.data_bytes))
    } else {
        String::new()
    };
    let deletes = shown
        .position_deletes
        .saturating_add(shown.equality_deletes);
    // The summary's size includes delete files, so it stands for the data only where there are none.
    let stated_bytes = stated.bytes.filter(|_| stated.delete_files == Some(0));

    let mut rows = tile(
        "Rows, before deletes",
        |totals| totals.record_count,
        short_count,
        stated.record_count,
        exact_rows,
    );
    if coverage.is_whole() && shown.files_without_record_count > 0 {
        let note = format!(
            "{} with no count",
            counted(shown.files_without_record_count, "file")
        );
        rows = Tile {
            value: format!("≥ {}", rows.value),
            note,
            is_unsure: true,
            ..rows
        };
    }
    let delete_note = if shown.delete_files > 0 {
        counted(deletes, "delete record")
    } else {
        String::new()
    };
    let mut delete_files = tile(
        "Delete files",
        |totals| totals.delete_files,
        count,
        stated.delete_files,
        delete_note,
    );
    if selects_sizes && coverage.is_whole() && *is_all_read {
        delete_files.note = format!("of {} have this size", count(all.delete_files));
    }
    [
        rows,
        tile(
            "Data",
            |totals| totals.data_bytes,
            bytes,
            stated_bytes,
            exact_bytes,
        ),
        tile(
            "Data files",
            |totals| totals.data_files,
            count,
            stated.data_files,
            mean(shown.data_bytes, shown.data_files).unwrap_or_default(),
        ),
        delete_files,
        tile(
            "Partitions",
            |totals| totals.partitions,
            count,
            None,
            mean(shown.data_bytes, shown.partitions).unwrap_or_default(),
        ),
    ]
}

const ROUNDED_FROM: u64 = 10_000_000;

fn short_count(value: u64) -> String {
    if value >= ROUNDED_FROM {
        compact(value)
    } else {
        count(value)
    }
}

/// `None` when the answer rests on every manifest.
pub fn partial(coverage: Coverage) -> Option<String> {
    match coverage.manifests {
        _ if coverage.is_whole() => None,
        Some(all) => Some(format!(
            "partial: {} of {}",
            count(coverage.read.into()),
            counted(all.into(), "manifest")
        )),
        None => Some("manifest list not read".to_owned()),
    }
}

/// `None` for a table with no commits.
pub fn history(history: &History, zone: DisplayZone) -> Option<String> {
    let times = || history.commits.iter().map(|commit| commit.time_ms);
    let [first, last] =
        [times().min()?, times().max()?].map(|ms| time_as(zone.on_clock(ms), "%-d %b %Y"));
    let days = if first == last {
        first
    } else {
        format!("{first} to {last}")
    };
    Some(format!(
        "{} · {days}, {} · click to pin, drag to compare, ← → to step",
        counted(history.commits.len() as u64, "snapshot"),
        zone.name()
    ))
}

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
        "{small} are under {} · median {}",
        bytes(report.small_size),
        bytes(*median)
    )
}

/// `None` where the median is zero.
pub fn largest_over_median(report: &SkewReport) -> Option<String> {
    let largest = report.ranked.first()?.value;
    (report.median > 0.0).then(|| ratio(largest as f64 / report.median))
}

pub fn top_share(report: &SkewReport) -> Option<String> {
    (report.total > 0).then(|| percent(report.top_total as f64 / report.total as f64))
}

pub fn median(report: &SkewReport) -> String {
    let half = if report.measure != Measure::Bytes && report.median.fract() > 0.0 {
        ".5"
    } else {
        ""
    };
    format!("{}{half}", measured(report.measure, report.median as u64))
}

pub fn skew(report: &SkewReport) -> String {
    match (largest_over_median(report), top_share(report)) {
        _ if report.partitions < 2 => String::new(),
        (Some(times), _) => format!("largest is {times} the median"),
        (None, Some(share)) => format!("most have none · the top 1% has {share}"),
        (None, None) => String::new(),
    }
}

fn seconds(ms: i64) -> String {
    format!("{:.*} s", if ms < 1000 { 2 } else { 1 }, ms as f64 / 1000.0)
}

pub fn reading(read: ReadTotals, planned: ReadTotals, took_ms: i64) -> String {
    let (files, most) = (counted(planned.files, "file"), bytes(planned.bytes));
    format!(
        "{} · read {} of at most {most}, from {} of {files}",
        seconds(took_ms),
        bytes(read.bytes),
        count(read.files)
    )
}

pub fn read(read: ReadTotals, took_ms: i64) -> String {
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

pub fn over_budget(planned: ReadTotals, budget: u64) -> String {
    let (files, most, budget) = (
        counted(planned.files, "file"),
        bytes(planned.bytes),
        bytes(budget),
    );
    format!("the scan may read up to {most} from {files}, which is past the budget of {budget}")
}

/// What a share bundle covers, as a noun phrase.
pub fn bundle_extent(terms: &BundleTerms) -> String {
    let of = terms
        .snapshot
        .as_ref()
        .map_or("all history".to_owned(), |id| format!("snapshot {id}"));
    format!(
        "{} of {of}",
        if terms.has_data {
            "the metadata and data"
        } else {
            "the metadata"
        }
    )
}

/// `counts` are by `_change_type`.
pub fn changes(counts: &[(String, u64)]) -> String {
    let of = |kind: &str| {
        counts
            .iter()
            .find(|(name, _)| name == kind)
            .map_or(0, |(_, count)| *count)
    };
    let updates = Some(of("UPDATE_AFTER"))
        .filter(|rows| *rows > 0)
        .map(|rows| format!(", {} updated", count(rows)));
    format!(
        "{} inserted, {} deleted{}",
        count(of("INSERT")),
        count(of("DELETE")),
        updates.unwrap_or_default()
    )
}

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

/// Of a chart that has `read` of its `planned` points, on a line of `commits`.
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
        _ => format!("a sample of {part}; what happens between them is not seen"),
    }
}

/// How a followed table is committed to, as last checked.
pub fn pace(history: &History, checked_ms: i64) -> String {
    let times = Vec::from_iter(history.commits.iter().map(|commit| commit.time_ms));
    let parts = [
        Some(format!("Checked {} UTC", time_as(checked_ms, "%H:%M:%S"))),
        usual_gap(&times).map(|gap| format!("a commit every {}", span(gap))),
        times
            .last()
            .map(|last| format!("the last {} before", span(checked_ms.saturating_sub(*last)))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}
