//! Writes the Repartitioning view: what the table would be like under another partition spec.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::PartitionCondition;
use icesonde_core::units::{bytes, count, counted, ratio};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::collect::bounds::{ColumnBounds, collected_columns};
use icesonde_maintenance::layout::{EstimateBasis, Layout, PartitionSizes, SpecEstimate};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, ControlInput, RowNoun};
use icesonde_spec::partition::{PartitionSpec, Term, Transform};
use icesonde_spec::predicate::Predicate;
use icesonde_table::table::Table;

use super::filter_reads::{CurrentFilter, about, estimated_reads, exact_reads, whole};
use super::repartitioning_statements;
use crate::blocks::{bar, control, small_table};
use crate::diagnosis::analysis::{Analysis, PARTITION_FIELDS_OPTION};
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::filter_notes;
use crate::grid::sheet::Sheet;
use crate::row_sample::proposed_spec;

/// A median partition under one part in this many of the target file size gets a warning.
const TINY_PART_OF_TARGET: f64 = 8.0;

/// Writes partition terms as the view's box takes them, or gives `None` if one has no SQL.
pub(super) fn spec_text<'a>(
    table: &Table,
    terms: impl Iterator<Item = &'a Term>,
) -> Option<String> {
    let names = EngineDialect {
        engine: Engine::Trino,
    };
    let mut texts = Vec::new();
    for term in terms.filter(|term| term.transform != Transform::Void) {
        let column = names.column_path(&table.metadata, *term.source_ids.first()?)?;
        texts.push(term.transform.expression(&column));
    }
    Some(if texts.is_empty() {
        "none".to_owned()
    } else {
        texts.join(", ")
    })
}

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section(
        "What if the partitioning changed?",
        "the whole snapshot, with every row rewritten",
    );
    let example = "e.g. day(ts), bucket(16, id)";
    report.add(Block::Controls(vec![control(
        PARTITION_FIELDS_OPTION,
        "Partition by",
        example,
        ControlInput::Text,
    )]));
    let Some(fields) = analysis.options().text(PARTITION_FIELDS_OPTION) else {
        let today = analysis
            .default_spec()
            .map(|spec| analysis.table.columns.spec_label(spec));
        report.text(format!(
            "Enter all the fields of the new partition spec, in Spark or Trino syntax, or enter \
             none for an unpartitioned table. The current partition spec is: {}.",
            today.as_deref().unwrap_or("missing")
        ));
        return Ok(());
    };
    let spec = proposed_spec(analysis.table, fields)?;

    analysis.require_fully_read()?;
    if analysis.data_files().next().is_none() {
        report.text("There are no data files.");
    } else if let Some(columns) = collected_columns(analysis) {
        write_estimate(analysis, &spec, &columns, report)?;
    } else {
        report.offer(offers::bounds(analysis));
        return Ok(());
    }
    repartitioning_statements::write(analysis, &spec, fields, report);
    Ok(())
}

fn write_estimate(
    analysis: &Analysis,
    spec: &PartitionSpec,
    columns: &[ColumnBounds],
    report: &mut TopicReport,
) -> Result<()> {
    let filter = CurrentFilter::of(analysis)?;
    let predicate = &filter.as_ref().map_or(Predicate::Unknown, |filter| {
        filter.predicate_under(Some(spec))
    });
    let estimate = match SpecEstimate::new(analysis, spec, columns, predicate) {
        Ok(estimate) => estimate,
        // The rows may have far fewer values than their bounds allow.
        Err(problem) => {
            report
                .add(Block::Problem(problem))
                .offer(offers::row_sample(analysis, spec));
            return Ok(());
        }
    };

    let mut rows = size_rows(analysis, spec, &estimate);
    if let Some(filter) = &filter {
        let now = exact_reads(filter.reads_today(analysis, columns, &filter.predicate));
        let mut proposed = estimated_reads(estimate.layout.reads(predicate));
        if filter.may_read_less_under(spec) {
            proposed += ", or fewer";
        }
        rows.push(["The filter reads".to_owned(), now, proposed]);
    }
    report.table(small_table(
        ["Metric", "Now", "Proposed"],
        rows.into_iter().map(|row| row.map(Cell::Text)),
    ));

    let target = analysis.target_size();
    if estimate.sizes.partitions >= 2.0
        && estimate.sizes.median < target as f64 / TINY_PART_OF_TARGET
    {
        report.warn(format!(
            "Most partitions would be far under the target file size of {}. Compaction cannot \
             merge files across partitions.",
            bytes(target)
        ));
    }
    report.text(basis_text(analysis, &estimate));
    if estimate.basis == EstimateBasis::Bounds {
        report.offer(offers::row_sample(analysis, spec));
    }
    match &filter {
        None => {
            report.text("Enter a filter at the top to compare how much it would read.");
        }
        Some(filter) => {
            let assumptions = filter_notes::assumptions(analysis.table, &filter.read);
            if !assumptions.is_empty() {
                report.text(assumptions.join(" "));
            }
            report.aside(
                "The filter is evaluated as in Pruning, assuming that each new file covers its \
                 partition's whole range of values.",
            );
        }
    }
    report.aside(
        "Sizes are estimated from the current file sizes, so they ignore changes in compression \
         and in the number of footers.",
    );

    report
        .section("Partition sizes", "current and proposed")
        .add(Block::Bars(size_bars(analysis, &estimate)));
    let partitions = partition_rows(analysis.table, &estimate.layout);
    let sheet = Sheet::new((), partitions)
        .text("Partition", |(), row| Cell::Code(row.label.clone()))
        .number("≈ Rows", |(), row| Cell::Count(row.rows))
        .number("≈ Size", |(), row| Cell::Bytes(row.bytes))
        .number("≈ Files", |(), row| Cell::Count(row.files));
    report
        .section("Proposed partitions", "largest first")
        .grid(RowNoun::Partition, sheet.boxed());
    Ok(())
}

/// Compares the number and the sizes of the partitions.
fn size_rows(
    analysis: &Analysis,
    spec: &PartitionSpec,
    estimate: &SpecEstimate,
) -> Vec<[String; 3]> {
    let now = PartitionSizes::today(analysis);
    let new = estimate.sizes;
    let is_counted = matches!(
        estimate.basis,
        EstimateBasis::WholeFiles | EstimateBasis::AllRows
    );
    let partitions = if is_counted {
        count(whole(new.partitions))
    } else if estimate.may_lack_values {
        format!("{}, or more", about(new.partitions))
    } else {
        about(new.partitions)
    };
    let size_row = |label: &str, size: fn(PartitionSizes) -> f64| {
        [
            label.to_owned(),
            bytes(whole(size(now))),
            format!("≈ {}", bytes(whole(size(new)))),
        ]
    };
    let skew = |sizes: PartitionSizes| sizes.skew().map_or("–".to_owned(), ratio);
    let columns = &analysis.table.columns;
    let spec_now = analysis.default_spec().map(|spec| columns.spec_label(spec));
    let is_older = |(id, _): &(u32, _)| analysis.spec_of(*id) != analysis.default_spec();
    let partitions_now = match analysis.partitions().filter(is_older).count() as u64 {
        0 => count(whole(now.partitions)),
        older => format!(
            "{}, including {} from older specs",
            count(whole(now.partitions)),
            count(older)
        ),
    };
    vec![
        [
            "Partition spec".to_owned(),
            spec_now.unwrap_or_default(),
            columns.spec_label(spec),
        ],
        ["Partitions".to_owned(), partitions_now, partitions],
        [
            "Data files".to_owned(),
            count(whole(now.files)),
            about(new.files),
        ],
        size_row("Smallest partition", |sizes| sizes.smallest),
        size_row("Median partition", |sizes| sizes.median),
        size_row("Largest partition", |sizes| sizes.largest),
        [
            "Skew (largest / median)".to_owned(),
            skew(now),
            format!("≈ {}", skew(new)),
        ],
    ]
}

/// Says what the figures rest on.
fn basis_text(analysis: &Analysis, estimate: &SpecEstimate) -> String {
    let mut text = match estimate.basis {
        EstimateBasis::WholeFiles => "Counted from partition values and column bounds, which put \
            each file's rows into a single new partition. Deleted rows are included."
            .to_owned(),
        EstimateBasis::Bounds => "Estimated from column bounds, without reading rows. Each file's \
            rows are assumed to be spread evenly between its bounds, so frequent values would make \
            the actual skew larger."
            .to_owned(),
        EstimateBasis::Sample { files, rows } => format!(
            "Estimated from a sample of {} in {} of {}. The other files are assumed to contain the \
             sampled values that fall within their bounds, with dates and times spread evenly.",
            counted(rows, "row"),
            count(files),
            counted(analysis.data_files().count() as u64, "file")
        ),
        EstimateBasis::AllRows => "Counted from every row, after deletes.".to_owned(),
    };
    if estimate.may_lack_values {
        text += " Bounds show only the lowest and highest string in each file, so there may be \
            more values.";
    }
    text
}

struct PartitionRow {
    label: String,
    rows: u64,
    bytes: u64,
    files: u64,
}

/// Lists the proposed partitions that are expected to get a row, the largest first.
fn partition_rows(table: &Table, layout: &Layout) -> Vec<PartitionRow> {
    let label = |partition: usize| {
        let fields = layout.spec.fields.iter().zip(&layout.partitions[partition]);
        let terms: Vec<_> = fields
            .map(|(field, value)| {
                let kind = table.columns.partition_kind(field);
                let condition = value.as_ref().map_or(PartitionCondition::Null, |value| {
                    PartitionCondition::Is(kind.text(value))
                });
                format!("{}={}", field.name, condition.label())
            })
            .collect();
        if terms.is_empty() {
            "unpartitioned".to_owned()
        } else {
            terms.join(" / ")
        }
    };
    let mut rows: Vec<_> = layout
        .files
        .iter()
        .filter(|files| files.count * files.rows >= 0.5)
        .map(|files| PartitionRow {
            label: label(files.partition),
            rows: whole(files.count * files.rows),
            bytes: whole(files.count * files.bytes),
            files: whole(files.count),
        })
        .collect();
    rows.sort_by_key(|row| Reverse(row.bytes));
    rows
}

/// Draws the largest and the median partition, as they are and as they would be.
fn size_bars(analysis: &Analysis, estimate: &SpecEstimate) -> Vec<Bar> {
    let now = PartitionSizes::today(analysis);
    let sizes = [
        ("Largest, now", now.largest, ""),
        ("Median, now", now.median, ""),
        ("Largest, proposed", estimate.sizes.largest, "≈ "),
        ("Median, proposed", estimate.sizes.median, "≈ "),
    ];
    let size_bar =
        |(label, size, sign)| bar(label, whole(size), format!("{sign}{}", bytes(whole(size))));
    sizes.map(size_bar).into()
}
