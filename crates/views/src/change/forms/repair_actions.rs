//! Defines and parses the forms that mend a damaged table.

use icesonde_core::Result;
use icesonde_maintenance::damage::files::FooterReading;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::repair::{DamageReading, RepairTable};
use icesonde_transaction::actions::roll_back_to_whole::RollBackToWhole;

use super::definition::FieldInput::{Fixed, Text};
use super::definition::{AppliesTo, FormDefinition, FormField, field};
use super::values::FormValues;

/// The group of these forms.
pub(super) const REPAIR_GROUP: &str = "Repair";

const FOOTERS: FormField = field(
    "footers",
    "Files to check row counts in",
    Fixed(&[
        ("", "Every file, if there are at most 5,000"),
        ("all", "Every file"),
        ("suspect", "Only files whose size is wrong"),
    ]),
);
const COUNT_LIMIT: FormField = field("limit", "Scan limit for row counts", Text("2 GiB"));

/// The form `repair`.
pub(super) const REPAIR: FormDefinition = FormDefinition {
    id: "repair",
    group: REPAIR_GROUP,
    title: "Repair the table",
    hint: "Commits a snapshot that leaves out missing data files, duplicate entries and unreadable \
           manifests, and has correct sizes and counts. The preview lists the rows that would be \
           lost.",
    fields: &[FOOTERS, COUNT_LIMIT],
    applies_to: AppliesTo::Table,
    parse: |values| Ok(Action::Repair(RepairTable::new(reading(values)?))),
};

/// The form `roll-back-to-whole`.
pub(super) const ROLL_BACK_TO_WHOLE: FormDefinition = FormDefinition {
    id: "roll-back-to-whole",
    group: REPAIR_GROUP,
    title: "Roll back to an intact snapshot",
    hint: "Moves main back to a snapshot that has all of its files, even if the current snapshot \
           cannot be read. The preview lists the commits and rows that would be lost.",
    fields: &[
        field("to", "Snapshot", Text("the newest intact snapshot")),
        FOOTERS,
        COUNT_LIMIT,
    ],
    applies_to: AppliesTo::Table,
    parse: |values| {
        let to = values.text("to").map(str::to_owned);
        Ok(Action::RollBackToWhole(RollBackToWhole::new(
            to,
            reading(values)?,
        )))
    },
};

fn reading(values: FormValues) -> Result<DamageReading> {
    let footers = match values.text("footers") {
        None => FooterReading::UnlessMany,
        Some(_) => match values.options.choice("footers", &["all", "suspect"])? {
            "all" => FooterReading::All,
            _ => FooterReading::Suspect,
        },
    };
    Ok(DamageReading::new(footers, values.limit()?))
}
