//! A flaw as a row of evidence.

use icesonde_maintenance::checks::flaws::{Defect, Flaw, FlawLocation, RecordedFigure};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_spec::manifest::EntryStatus;
use icesonde_table::table::Table;

use crate::cells::{TableCells, manifest_cell};

pub(crate) struct FlawRow {
    pub subject: Cell,
    pub what: String,
    pub recorded: Cell,
    pub found: Cell,
}

impl FlawRow {
    pub(crate) fn new(table: &Table, flaw: &Flaw) -> Self {
        let subject = match &flaw.location {
            FlawLocation::ManifestList => {
                Cell::Link("the manifest list".to_owned(), CellLink::ManifestList)
            }
            FlawLocation::Manifest(path) => manifest_cell(path),
            FlawLocation::Summary(id) => table.snapshot_cell(Some(*id)),
            FlawLocation::File(path) => Cell::file(path),
            FlawLocation::OtherMetadata(path) => Cell::Code(path.clone()),
        };
        let row = |what: String, recorded: Cell, found: Cell| Self {
            subject,
            what,
            recorded,
            found,
        };
        match &flaw.defect {
            Defect::Unreadable(problem) => row(
                format!("{}: {}", problem.cause.title(), problem.detail),
                Cell::Missing,
                Cell::Missing,
            ),
            Defect::NotListed => row(
                "Not in the listing".to_owned(),
                Cell::Missing,
                Cell::Missing,
            ),
            Defect::Miscounted {
                figure,
                recorded,
                found,
            } => row(
                figure_name(*figure),
                Cell::Count(*recorded),
                Cell::Count(*found),
            ),
            Defect::ListedAgain { manifest } => row(
                "Listed again".to_owned(),
                Cell::Missing,
                manifest_cell(manifest),
            ),
            Defect::InvalidBounds {
                field_id,
                is_inverted,
                lower,
                upper,
            } => {
                let kind = table.columns.kind(*field_id);
                let text = |bound: &Option<Vec<u8>>| {
                    bound
                        .as_ref()
                        .map_or("none".to_owned(), |bound| kind.bound_text(bound))
                };
                let fault = if *is_inverted {
                    "are inverted"
                } else {
                    "are not values of its type"
                };
                let what = format!(
                    "The bounds of {} {fault}",
                    table.columns.names(&[*field_id])
                );
                row(
                    what,
                    Cell::Code(format!("{} to {}", text(lower), text(upper))),
                    Cell::Missing,
                )
            }
            Defect::ValueBeyondBound {
                field_id,
                recorded,
                found,
            } => {
                let kind = table.columns.kind(*field_id);
                let side = if found < recorded { "lower" } else { "upper" };
                let what = format!(
                    "A value of {} lies beyond its {side} bound",
                    table.columns.names(&[*field_id])
                );
                row(
                    what,
                    Cell::Code(kind.text(recorded)),
                    Cell::Code(kind.text(found)),
                )
            }
        }
    }

    pub(crate) fn into_cells(self) -> [Cell; 4] {
        [
            self.subject,
            Cell::Text(self.what),
            self.recorded,
            self.found,
        ]
    }
}

fn figure_name(figure: RecordedFigure) -> String {
    match figure {
        RecordedFigure::Entries(EntryStatus::Added) => "Added entries, by the list".to_owned(),
        RecordedFigure::Entries(EntryStatus::Existing) => {
            "Existing entries, by the list".to_owned()
        }
        RecordedFigure::Entries(EntryStatus::Deleted) => "Deleted entries, by the list".to_owned(),
        RecordedFigure::ManifestLength => "Length in bytes, by the list".to_owned(),
        RecordedFigure::Total(key) => format!("{key}, by the summary"),
        RecordedFigure::FileSize => "Size in bytes".to_owned(),
        RecordedFigure::Rows => "Rows".to_owned(),
    }
}
