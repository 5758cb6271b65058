//! Words a flaw as a row of evidence.

use icesonde_maintenance::checks::flaws::{
    Flaw, FlawDetail, FlawLocation, Miscount, RecordedFigure,
};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_spec::manifest::EntryStatus;
use icesonde_table::table::Table;

use crate::cells::{TableCells, manifest_cell};

/// One flaw, as both a finding and the Audit view list it.
pub(crate) struct FlawRow {
    /// The file or the snapshot that has the flaw.
    pub subject: Cell,
    /// What is wrong with it.
    pub what: String,
    /// What the metadata says, if the flaw is a wrong value.
    pub recorded: Cell,
    /// What was found instead.
    pub found: Cell,
}

impl FlawRow {
    /// Words a flaw. The table supplies the names and types of its columns.
    pub(crate) fn new(table: &Table, flaw: &Flaw) -> Self {
        let subject = location_cell(table, &flaw.location);
        let row = |what: String, recorded: Cell, found: Cell| Self {
            subject,
            what,
            recorded,
            found,
        };
        match &flaw.detail {
            FlawDetail::Unreadable(problem) => {
                let what = format!("{}: {}", problem.cause.title(), problem.detail);
                row(what, Cell::Missing, Cell::Missing)
            }
            FlawDetail::NotListed => {
                let what = "Not in the storage listing".to_owned();
                row(what, Cell::Missing, Cell::Missing)
            }
            FlawDetail::Miscounted(Miscount {
                figure,
                recorded,
                found,
            }) => {
                let what = figure_name(*figure);
                row(what, Cell::Count(*recorded), Cell::Count(*found))
            }
            FlawDetail::ListedAgain { manifest } => {
                let what = "Listed again in this manifest".to_owned();
                row(what, Cell::Missing, manifest_cell(manifest))
            }
            FlawDetail::InvalidBounds {
                field_id,
                is_inverted,
                lower,
                upper,
            } => {
                let column = table.columns.names(&[*field_id]);
                let fault = if *is_inverted {
                    "are inverted"
                } else {
                    "are not valid for the column's type"
                };
                let what = format!("The bounds of {column} {fault}");

                let kind = table.columns.kind(*field_id);
                let bound_text = |bound: &Option<Vec<u8>>| match bound {
                    Some(bound) => kind.bound_text(bound),
                    None => "none".to_owned(),
                };
                let bounds = format!("{} to {}", bound_text(lower), bound_text(upper));
                row(what, Cell::Code(bounds), Cell::Missing)
            }
            FlawDetail::ValueBeyondBound {
                field_id,
                recorded,
                found,
            } => {
                let column = table.columns.names(&[*field_id]);
                let side = if found < recorded { "lower" } else { "upper" };
                let what = format!("A value of {column} is outside the recorded {side} bound");

                let kind = table.columns.kind(*field_id);
                row(
                    what,
                    Cell::Code(kind.text(recorded)),
                    Cell::Code(kind.text(found)),
                )
            }
        }
    }

    /// Returns the cells under the titles Location, Problem, Recorded and Actual.
    pub(crate) fn into_cells(self) -> [Cell; 4] {
        [
            self.subject,
            Cell::Text(self.what),
            self.recorded,
            self.found,
        ]
    }
}

fn location_cell(table: &Table, location: &FlawLocation) -> Cell {
    match location {
        FlawLocation::ManifestList => {
            Cell::Link("the manifest list".to_owned(), CellLink::ManifestList)
        }
        FlawLocation::Manifest(path) => manifest_cell(path),
        FlawLocation::Summary(id) => table.snapshot_cell(Some(*id)),
        FlawLocation::File(path) => Cell::file(path),
        FlawLocation::OtherMetadata(path) => Cell::Code(path.clone()),
    }
}

/// Names a figure that one layer of a table records about another.
pub(crate) fn figure_name(figure: RecordedFigure) -> String {
    match figure {
        RecordedFigure::Entries(EntryStatus::Added) => {
            "Added entries in the manifest list".to_owned()
        }
        RecordedFigure::Entries(EntryStatus::Existing) => {
            "Existing entries in the manifest list".to_owned()
        }
        RecordedFigure::Entries(EntryStatus::Deleted) => {
            "Deleted entries in the manifest list".to_owned()
        }
        RecordedFigure::ListedRows(EntryStatus::Added) => {
            "Added rows in the manifest list".to_owned()
        }
        RecordedFigure::ListedRows(EntryStatus::Existing) => {
            "Existing rows in the manifest list".to_owned()
        }
        RecordedFigure::ListedRows(EntryStatus::Deleted) => {
            "Deleted rows in the manifest list".to_owned()
        }
        RecordedFigure::ManifestLength => "Length in bytes in the manifest list".to_owned(),
        RecordedFigure::Total(key) => format!("{key} in the snapshot summary"),
        RecordedFigure::FileSize => "Size in bytes".to_owned(),
        RecordedFigure::Rows => "Rows".to_owned(),
    }
}
