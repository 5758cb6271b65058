//! Writes the section of the Pruning view on what would make the filter read less.
//!
//! Each remedy is estimated first, by the code of the view that it links to. One that would not
//! help is named as such, and is not offered.

use icesonde_core::Result;
use icesonde_core::units::shorten;
use icesonde_dialect::filter::{FilterReading, predicate_sql};
use icesonde_maintenance::collect::bounds::{ColumnBounds, collected_columns};
use icesonde_maintenance::layout::{Reads, SpecEstimate, candidate_spec, suits_buckets};
use icesonde_maintenance::sort_simulation::SortStrategy;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::Topic;
use icesonde_spec::partition::Term;

use super::causes::{Causes, PruningFailure};
use super::filter_reads::{CurrentFilter, estimated_reads, exact_reads};
use super::repartitioning::spec_text;
use super::sort_estimate;
use crate::blocks::small_table;
use crate::diagnosis::analysis::{Analysis, DRAWN_COLUMN_OPTION, PARTITION_FIELDS_OPTION};
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::filter_notes::MAX_QUOTED;
use crate::row_sample::proposed_spec;

/// Remedies are estimated for this many columns, those that keep the most files first.
const MAX_COLUMNS: usize = 2;

/// The remedies that have been estimated so far.
struct Remedies<'a> {
    analysis: &'a Analysis<'a>,
    columns: &'a [ColumnBounds<'a>],
    filter: &'a CurrentFilter,
    now: Reads,
    /// Each remedy that helps, with what the filter would read, and a remark.
    rows: Vec<[Cell; 3]>,
    /// A sentence on each that does not.
    rejections: Vec<String>,
}

/// Writes the section, unless no cause has a remedy that can be estimated.
pub(super) fn write(
    analysis: &Analysis,
    filter: &CurrentFilter,
    causes: &Causes,
    report: &mut TopicReport,
) -> Result<()> {
    let can_be_rewritten = filter
        .read
        .skipped
        .iter()
        .any(|part| part.rewritten.is_some());
    let is_or_unused = causes.kept_only_by_trino > 0 && filter.read.has_or_across_columns();
    let has_older_spec = !causes.columns_with(&[PruningFailure::OlderSpec]).is_empty();
    let scattered =
        causes.columns_with(&[PruningFailure::Overlap, PruningFailure::InManyPartitions]);
    if !(can_be_rewritten || is_or_unused || has_older_spec) && scattered.is_empty() {
        return Ok(());
    }

    report.section(
        "What would help",
        "only fixes that are estimated to help are offered",
    );
    if !analysis.live.is_all_read {
        report.text(
            "An estimate needs every manifest, and this snapshot is too large to read in full.",
        );
        return Ok(());
    }
    let Some(columns) = collected_columns(analysis) else {
        report.offer(offers::bounds(analysis));
        return Ok(());
    };
    let mut remedies = Remedies {
        analysis,
        columns: &columns,
        filter,
        now: filter.reads_today(analysis, &columns, &filter.predicate),
        rows: Vec::new(),
        rejections: Vec::new(),
    };

    if can_be_rewritten {
        remedies.rewrite_filter()?;
    }
    if is_or_unused {
        remedies.split_or();
    }
    if has_older_spec {
        remedies.move_to_current_spec();
    }
    let in_many_partitions = causes.columns_with(&[PruningFailure::InManyPartitions]);
    for field_id in scattered.into_iter().take(MAX_COLUMNS) {
        remedies.sort(field_id);
        if in_many_partitions.contains(&field_id) {
            remedies.bucket(field_id);
        }
    }

    let Remedies {
        now,
        mut rows,
        rejections,
        ..
    } = remedies;
    if rows.is_empty() {
        report.text(
            "None of the fixes that apply to this table would reduce the rows read by 20% or more.",
        );
    } else {
        rows.insert(
            0,
            [
                Cell::text("No change"),
                Cell::Text(exact_reads(now)),
                Cell::text(""),
            ],
        );
        report.table(small_table(["Fix", "The filter reads", "Note"], rows));
    }
    for sentence in rejections {
        report.text(sentence);
    }
    Ok(())
}

impl Remedies<'_> {
    fn rewrite_filter(&mut self) -> Result<()> {
        let table = self.analysis.table;
        let Some(typed) = &self.analysis.request.scope.filter else {
            return Ok(());
        };
        let schema = table.schema(typed.schema_id)?;
        let rewritten = table
            .read_filter(FilterReading::Rewritten, typed)?
            .trino_predicate();
        let reads = self
            .filter
            .reads_today(self.analysis, self.columns, &rewritten);
        if !reads.improves_on(self.now) {
            let reads = exact_reads(reads);
            self.rejections.push(format!(
                "Comparing the column directly would not help: the filter would read {reads}."
            ));
            return Ok(());
        }

        let replacements = self.filter.read.skipped.iter().filter_map(|part| {
            let new = predicate_sql(part.rewritten.as_ref()?, schema);
            Some(format!(
                "Replace {} with ({new}).",
                shorten(&part.sql, MAX_QUOTED)
            ))
        });
        let mut note = Vec::from_iter(replacements).join(" ");
        if self.filter.read.compares_text_as_date() {
            note += " This works only if every date is formatted like 2026-03-01.";
        }
        self.rows.push([
            Cell::text("Compare the column directly"),
            Cell::Text(exact_reads(reads)),
            Cell::Text(note),
        ]);
        Ok(())
    }

    fn split_or(&mut self) {
        let reads =
            self.filter
                .reads_today(self.analysis, self.columns, &self.filter.read.predicate());
        if reads.improves_on(self.now) {
            let note = "Write one SELECT for each side of the OR, exclude the rows that earlier \
                SELECTs match, and combine the results with UNION ALL. Each file is counted once \
                here.";
            self.rows.push([
                Cell::text("Split the OR"),
                Cell::Text(exact_reads(reads)),
                Cell::text(note),
            ]);
        } else {
            let reads = exact_reads(reads);
            self.rejections.push(format!(
                "Splitting the OR would not help: the filter would read {reads}."
            ));
        }
    }

    fn sort(&mut self, field_id: i32) {
        let name = self.analysis.table.columns.names(&[field_id]);
        let predicate = &self.filter.predicate_under(self.analysis.default_spec());
        let outcome = sort_estimate::simulate(
            self.analysis,
            self.columns,
            &[field_id],
            SortStrategy::Sort,
            predicate,
        );
        let link = CellLink::Diagnosis {
            topic: Topic::Clustering,
            options: vec![(DRAWN_COLUMN_OPTION.to_owned(), field_id.to_string())],
        };
        let is_partitioned = self
            .analysis
            .default_spec()
            .is_some_and(|spec| spec.is_partitioned());
        let reason = if is_partitioned {
            " Sorting only orders rows within each partition."
        } else {
            ""
        };
        self.weigh(
            Remedy {
                title: format!("Sort by {name}"),
                doing: format!("Sorting by {name}"),
                link,
                note: "",
                reason,
            },
            outcome.map(|outcome| outcome.layout.reads(predicate)),
        );
    }

    fn move_to_current_spec(&mut self) {
        let fields = self
            .analysis
            .default_spec()
            .into_iter()
            .flat_map(|spec| &spec.fields);
        let terms: Vec<_> = fields.map(|field| field.term.clone()).collect();
        self.repartition(
            &terms,
            |_| {
                [
                    "Rewrite into the current partition spec",
                    "Rewriting into the current partition spec",
                ]
                .map(str::to_owned)
            },
            "",
        );
    }

    fn bucket(&mut self, field_id: i32) {
        if !suits_buckets(self.analysis, &self.filter.predicate, field_id) {
            return;
        }
        let Some(terms) = candidate_spec(self.analysis, field_id) else {
            let name = self.analysis.table.columns.names(&[field_id]);
            self.rejections.push(format!(
                "Bucketing by {name} would let the filter skip files, but is not offered: the \
                 table is so small that each bucket would be under a quarter of the target file \
                 size. You can estimate any partition spec in Repartitioning."
            ));
            return;
        };
        let is_partitioned = self
            .analysis
            .default_spec()
            .is_some_and(|spec| spec.is_partitioned());
        let note = if terms.len() == 1 && is_partitioned {
            "This replaces the current partition fields, because adding to them would create tiny \
             partitions. Filters on the current fields would read more."
        } else {
            ""
        };
        self.repartition(
            &terms,
            |fields| {
                [
                    format!("Partition by {fields}"),
                    format!("Partitioning by {fields}"),
                ]
            },
            note,
        );
    }

    /// Weighs a rewrite under a spec. `words` gives the remedy's title, and the same as a noun.
    fn repartition(&mut self, terms: &[Term], words: impl Fn(&str) -> [String; 2], note: &str) {
        let Some(fields) = spec_text(self.analysis.table, terms.iter()) else {
            return;
        };
        let reads = proposed_spec(self.analysis.table, &fields).and_then(|spec| {
            let predicate = &self.filter.predicate_under(Some(&spec));
            Ok(
                SpecEstimate::new(self.analysis, &spec, self.columns, predicate)?
                    .layout
                    .reads(predicate),
            )
        });
        let [title, doing] = words(&fields);
        let link = CellLink::Diagnosis {
            topic: Topic::Repartitioning,
            options: vec![(PARTITION_FIELDS_OPTION.to_owned(), fields)],
        };
        self.weigh(
            Remedy {
                title,
                doing,
                link,
                note,
                reason: "",
            },
            reads,
        );
    }

    /// Offers a rewrite of the table if it helps, and otherwise says that it does not.
    fn weigh(&mut self, remedy: Remedy, reads: Result<Reads>) {
        let Remedy {
            title,
            doing,
            link,
            note,
            reason,
        } = remedy;
        match reads {
            Ok(reads) if reads.improves_on(self.now) => {
                self.rows.push([
                    Cell::Link(title, link),
                    Cell::Text(estimated_reads(reads)),
                    Cell::text(note),
                ]);
            }
            Ok(reads) => self.rejections.push(format!(
                "{doing} would not help: the filter would read {}, compared with {} now.{reason}",
                estimated_reads(reads),
                exact_reads(self.now)
            )),
            Err(problem) => self.rejections.push(format!(
                "{doing} cannot be estimated, because {}.",
                problem.detail
            )),
        }
    }
}

/// The words for a rewrite of the table.
struct Remedy<'a> {
    /// What to do, as in `Sort by id`.
    title: String,
    /// The same as a noun, as in `Sorting by id`.
    doing: String,
    /// The view that has the same estimate, and the statements.
    link: CellLink,
    /// What to know if it helps.
    note: &'a str,
    /// Why it may not help, after a space.
    reason: &'a str,
}
