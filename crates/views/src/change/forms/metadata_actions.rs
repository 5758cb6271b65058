//! Parses the forms that change refs, the schema, the partitioning and properties.

use icesonde_core::Result;
use icesonde_core::name::trim_pasted;
use icesonde_dialect::ddl;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::snapshot::RefType;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::refs::{CreateRef, MoveBranch, RefAge};
use icesonde_transaction::actions::update_properties::UpdateProperties;
use icesonde_transaction::actions::update_schema::UpdateSchema;
use icesonde_transaction::actions::update_spec::UpdateSpec;
use icesonde_transaction::context::missing_value;

use super::properties;
use super::values::FormValues;

/// Parses the form `roll-back`.
pub(super) fn roll_back(values: FormValues) -> Result<Action> {
    move_branch(values, "the snapshot to roll back to").map(Action::RollBack)
}

/// Parses the form `fast-forward`.
pub(super) fn fast_forward(values: FormValues) -> Result<Action> {
    move_branch(values, "the target ref").map(Action::FastForward)
}

/// Reads a branch, by default `main`, and where it moves. `destination` describes the field `to`.
fn move_branch(values: FormValues, destination: &str) -> Result<MoveBranch> {
    Ok(MoveBranch {
        branch: values.text("branch").unwrap_or(MAIN_BRANCH).to_owned(),
        to: values.required("to", destination)?.to_owned(),
    })
}

/// Parses the form `create-tag`.
pub(super) fn create_tag(values: FormValues) -> Result<Action> {
    create_ref(values, RefType::Tag)
}

/// Parses the form `create-branch`.
pub(super) fn create_branch(values: FormValues) -> Result<Action> {
    create_ref(values, RefType::Branch)
}

fn create_ref(values: FormValues, ref_type: RefType) -> Result<Action> {
    let name = values.required("name", "the name")?.to_owned();
    let is_for_ever = values
        .text("max-ref-age")
        .is_some_and(|age| age.replace(' ', "").eq_ignore_ascii_case("forever"));
    let max_age = if is_for_ever {
        RefAge::Forever
    } else {
        values
            .options
            .age_ms("max-ref-age")?
            .map_or(RefAge::NotGiven, RefAge::Millis)
    };
    Ok(Action::CreateRef(CreateRef {
        ref_type,
        name,
        at: values.text("at").unwrap_or(MAIN_BRANCH).to_owned(),
        max_age,
    }))
}

/// Parses the form `drop-ref`.
pub(super) fn drop_ref(values: FormValues) -> Result<Action> {
    let name = values.required("name", "the tag or branch")?;
    Ok(Action::DropRef(name.to_owned()))
}

fn column(values: FormValues) -> Result<Vec<String>> {
    values.column_path("column", "the column")
}

/// Parses the form `add-column`. All but the last level of its name lead to the parent struct.
pub(super) fn add_column(values: FormValues) -> Result<Action> {
    let mut parent = values.column_path("name", "the column's name")?;
    let name = parent.pop().unwrap_or_default();
    let mut field = ddl::parse_column(&name, values.required("type", "the type")?)?;
    field.doc = values.options.text("doc").map(str::to_owned);
    Ok(Action::UpdateSchema(UpdateSchema::Add { parent, field }))
}

/// Parses the form `rename-column`.
pub(super) fn rename_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Rename {
        column: column(values)?,
        to: values.column_path("to", "the new name")?,
    }))
}

/// Parses the form `widen-column`.
pub(super) fn widen_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Widen {
        column: column(values)?,
        to: ddl::parse_column("", values.required("type", "the new type")?)?.field_type,
    }))
}

/// Parses the form `make-optional`.
pub(super) fn make_optional(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::MakeOptional {
        column: column(values)?,
    }))
}

/// Parses the form `move-column`. With no column to follow, it moves to the front.
pub(super) fn move_column(values: FormValues) -> Result<Action> {
    let column = column(values)?;
    let after = match values.text("after") {
        Some(_) => Some(values.column_path("after", "the new position")?),
        None => None,
    };
    Ok(Action::UpdateSchema(UpdateSchema::Move { column, after }))
}

/// Parses the form `drop-column`.
pub(super) fn drop_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Drop {
        column: column(values)?,
    }))
}

/// Parses the form `set-partitioning`. A blank list of fields is an error, and not taken for none.
pub(super) fn set_partitioning(values: FormValues) -> Result<Action> {
    let Some(fields) = values.options.text("fields") else {
        return Err(missing_value(
            "the list of partition fields, or the word none,",
        ));
    };
    let terms = ddl::parse_partition_terms(fields)?;
    let writers = values.options.choice("writers", &["running", "stopped"])?;
    Ok(Action::UpdateSpec(UpdateSpec {
        terms,
        have_writers_stopped: writers == "stopped",
    }))
}

/// Parses the form `set-properties`. The names to remove may be parted by lines or by commas.
pub(super) fn set_properties(values: FormValues) -> Result<Action> {
    let remove = properties::lines(values.raw("remove"))
        .flat_map(|line| line.split(','))
        .map(trim_pasted)
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect();
    Ok(Action::UpdateProperties(UpdateProperties {
        set: properties::parse(values.raw("set"))?,
        remove,
    }))
}
