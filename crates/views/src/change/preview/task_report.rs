//! What the user is told once a task's files have been committed.

use icesonde_core::units::{bytes, count, counted};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable};
use icesonde_transaction::task_report::{TableFiles, TaskReport};

pub(crate) fn report_blocks(report: &TaskReport) -> Vec<Block> {
    let text = match *report {
        TaskReport::RowDelta {
            data,
            deletes,
            has_vectors,
            removed_files,
        } => {
            let noun = if has_vectors {
                "deletion vector"
            } else {
                "position delete file"
            };
            let sentences = [
                (data.files > 0).then(|| format!("Written: {}.", data.text("data file"))),
                (deletes.files > 0).then(|| format!("Written: {}.", deletes.text(noun))),
                (removed_files > 0).then(|| {
                    format!(
                        "Taken out of the table: {}.",
                        counted(removed_files, "data file")
                    )
                }),
            ];
            Vec::from_iter(sentences.into_iter().flatten()).join(" ")
        }
        TaskReport::RewroteDataFiles {
            before,
            predicted,
            after,
            rows,
            duration_ms,
        } => {
            let seconds = duration_ms as f64 / 1000.0;
            return vec![
                figures_table(&[FiguresColumn::exact("Before", before), FiguresColumn::predicted(predicted), FiguresColumn::exact("Actual", after)]),
                Block::Text(format!("{} were read back through the new manifests, and their count and checksum agree. It all took {seconds:.1} s.", counted(rows, "row"))),
                Block::Aside("The figures leave out any commit that came in between. The old files stay until their snapshots expire.".to_owned()),
            ];
        }
        TaskReport::RewroteManifests {
            before,
            predicted,
            after,
        } => format!(
            "{} became {}, where {} was predicted. They were read back, and list the same files.",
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

pub(super) struct FiguresColumn {
    title: &'static str,
    mark: &'static str,
    figures: TableFiles,
}

impl FiguresColumn {
    pub(crate) fn exact(title: &'static str, figures: TableFiles) -> Self {
        Self {
            title,
            mark: "",
            figures,
        }
    }

    pub(crate) fn predicted(figures: TableFiles) -> Self {
        Self {
            title: "Predicted",
            mark: "≈ ",
            figures,
        }
    }
}

pub(super) fn figures_table(columns: &[FiguresColumn]) -> Block {
    let row = |label: &str, text: fn(TableFiles) -> String| {
        let cells = columns
            .iter()
            .map(|column| Cell::text(format!("{}{}", column.mark, text(column.figures))));
        [Cell::text(label)].into_iter().chain(cells).collect()
    };
    let rows = vec![
        row("Data files", |figures| count(figures.data.files)),
        row("Data size", |figures| bytes(figures.data.bytes)),
        row("Delete files", |figures| count(figures.delete_files)),
    ];
    let titles = ["Whole table"]
        .into_iter()
        .chain(columns.iter().map(|column| column.title));
    Block::Table(SmallTable {
        titles: titles.map(str::to_owned).collect(),
        rows,
    })
}
