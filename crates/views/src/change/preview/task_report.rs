//! Words what the user is told once a task's files have been committed.

use icesonde_core::units::{bytes, count, counted};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable};
use icesonde_transaction::task_report::{TableFiles, TaskReport};

use crate::statements::forecast::bound_with_estimate;

/// Says what a task wrote, and how that was checked. It takes the place of the preview.
pub(crate) fn report_blocks(report: &TaskReport) -> Vec<Block> {
    let text = match *report {
        TaskReport::RowDelta {
            data,
            deletes,
            has_vectors,
            removed_files,
        } => {
            let mut sentences = Vec::new();
            if data.files > 0 {
                sentences.push(format!("Wrote {}.", data.describe("data file")));
            }
            if deletes.files > 0 {
                let noun = if has_vectors {
                    "deletion vector"
                } else {
                    "position delete file"
                };
                sentences.push(format!("Wrote {}.", deletes.describe(noun)));
            }
            if removed_files > 0 {
                let removed = counted(removed_files, "data file");
                sentences.push(format!("Removed {removed} from the table."));
            }
            sentences.join(" ")
        }
        TaskReport::RewroteDataFiles {
            before,
            predicted,
            after,
            rows,
            duration_ms,
        } => {
            let figures = figures_table(&[
                FiguresColumn::exact("Before", before),
                FiguresColumn::predicted(predicted),
                FiguresColumn::exact("Actual", after),
            ]);
            let rows = counted(rows, "row");
            let seconds = duration_ms as f64 / 1000.0;
            let check = format!(
                "{rows} were read back through the new manifests, and their count and checksum \
                 match the old files. The compaction took {seconds:.1} s."
            );
            let caveat = "These figures exclude any concurrent commit. The old files stay in \
                          storage until their snapshots expire.";
            return vec![figures, Block::Text(check), Block::Aside(caveat.to_owned())];
        }
        TaskReport::RewroteManifests {
            before,
            predicted,
            after,
        } => format!(
            "Rewrote {} into {} ({} predicted). The new manifests were read back, and list the \
             same files.",
            counted(before, "manifest"),
            count(after),
            count(predicted)
        ),
        TaskReport::RemovedDanglingDeletes {
            removed,
            delete_files,
        } => {
            let verb = if removed == 1 { "is" } else { "are" };
            format!(
                "{} of {} {verb} no longer in the table.",
                count(removed),
                counted(delete_files, "delete file")
            )
        }
        TaskReport::AddedFiles { rows, columns } => format!(
            "{} and the checksums of {} are the same in the table as in the folder.",
            counted(rows, "row"),
            counted(columns, "column")
        ),
    };
    vec![Block::Text(text)]
}

/// One column of a table that compares the whole table's files at several times.
pub(super) struct FiguresColumn {
    title: &'static str,
    /// What comes before each figure.
    mark: &'static str,
    figures: TableFiles,
}

impl FiguresColumn {
    /// Makes a column of figures that were counted.
    pub(crate) fn exact(title: &'static str, figures: TableFiles) -> Self {
        Self {
            title,
            mark: "",
            figures,
        }
    }

    /// Makes the column of predicted figures, which are marked as estimates.
    pub(crate) fn predicted(figures: TableFiles) -> Self {
        Self {
            title: "Predicted",
            mark: "≈ ",
            figures,
        }
    }
}

/// Sets these columns side by side, with rows for data files, their size, and delete files.
pub(super) fn figures_table(columns: &[FiguresColumn]) -> Block {
    let row = |label: &str, text: fn(TableFiles) -> String| {
        let cells = columns
            .iter()
            .map(|column| Cell::text(format!("{}{}", column.mark, text(column.figures))));
        [Cell::text(label)].into_iter().chain(cells).collect()
    };
    let data_files = columns.iter().map(|column| {
        Cell::Text(match column.figures.data_file_bounds {
            Some(forecast) => bound_with_estimate(forecast),
            None => format!("{}{}", column.mark, count(column.figures.data.files)),
        })
    });
    let data_files = [Cell::text("Data files")].into_iter().chain(data_files);
    let rows = vec![
        data_files.collect(),
        row("Data size", |figures| bytes(figures.data.bytes)),
        row("Delete files", |figures| count(figures.delete_files)),
    ];
    let titles = ["Entire table"]
        .into_iter()
        .chain(columns.iter().map(|column| column.title));
    Block::Table(SmallTable {
        titles: titles.map(str::to_owned).collect(),
        rows,
    })
}
