//! The forms that change refs, the schema, the partitioning and properties.

use icesonde_core::Result;
use icesonde_core::name::tidy;
use icesonde_dialect::ddl;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::snapshot::RefType;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::refs::{CreateRef, MoveBranch, RefAge};
use icesonde_transaction::actions::update_properties::UpdateProperties;
use icesonde_transaction::actions::update_schema::UpdateSchema;
use icesonde_transaction::actions::update_spec::UpdateSpec;
use icesonde_transaction::context::missing;

use super::properties;
use super::values::FormValues;

pub(super) fn roll_back(values: FormValues) -> Result<Action> {
    Ok(Action::RollBack(move_branch(
        values,
        "the snapshot to go back to",
    )?))
}

pub(super) fn fast_forward(values: FormValues) -> Result<Action> {
    Ok(Action::FastForward(move_branch(
        values,
        "the ref to move to",
    )?))
}

fn move_branch(values: FormValues, what_to: &str) -> Result<MoveBranch> {
    Ok(MoveBranch {
        branch: values.text("branch").unwrap_or(MAIN_BRANCH).to_owned(),
        to: values.required("to", what_to)?.to_owned(),
    })
}

pub(super) fn create_tag(values: FormValues) -> Result<Action> {
    create_ref(values, RefType::Tag)
}

pub(super) fn create_branch(values: FormValues) -> Result<Action> {
    create_ref(values, RefType::Branch)
}

fn create_ref(values: FormValues, ref_type: RefType) -> Result<Action> {
    let name = values.required("name", "the name")?.to_owned();
    let is_for_ever = values
        .text("max-ref-age")
        .is_some_and(|age| age.replace(' ', "").eq_ignore_ascii_case("forever"));
    let max_age = if is_for_ever {
        RefAge::ForEver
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

pub(super) fn drop_ref(values: FormValues) -> Result<Action> {
    Ok(Action::DropRef(
        values.required("name", "the tag or branch")?.to_owned(),
    ))
}

fn column(values: FormValues) -> Result<Vec<String>> {
    values.column_path("column", "the column")
}

pub(super) fn add_column(values: FormValues) -> Result<Action> {
    let mut parent = values.column_path("name", "the column's name")?;
    let name = parent.pop().unwrap_or_default();
    let mut field = ddl::column(&name, values.required("type", "the type")?)?;
    field.doc = values.options.text("doc").map(str::to_owned);
    Ok(Action::UpdateSchema(UpdateSchema::Add { parent, field }))
}

pub(super) fn rename_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Rename {
        column: column(values)?,
        to: values.column_path("to", "the new name")?,
    }))
}

pub(super) fn widen_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Widen {
        column: column(values)?,
        to: ddl::column("", values.required("type", "the new type")?)?.field_type,
    }))
}

pub(super) fn make_optional(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::MakeOptional {
        column: column(values)?,
    }))
}

pub(super) fn move_column(values: FormValues) -> Result<Action> {
    let column = column(values)?;
    let after = values
        .text("after")
        .map(|_| values.column_path("after", "the place"))
        .transpose()?;
    Ok(Action::UpdateSchema(UpdateSchema::Move { column, after }))
}

pub(super) fn drop_column(values: FormValues) -> Result<Action> {
    Ok(Action::UpdateSchema(UpdateSchema::Drop {
        column: column(values)?,
    }))
}

pub(super) fn set_partitioning(values: FormValues) -> Result<Action> {
    let text = values
        .options
        .text("fields")
        .ok_or_else(|| missing("the list of fields, or the word none,"))?;
    Ok(Action::UpdateSpec(UpdateSpec {
        terms: ddl::partition_terms(text)?,
        have_writers_stopped: values.options.choice("writers", &["running", "stopped"])?
            == "stopped",
    }))
}

pub(super) fn set_properties(values: FormValues) -> Result<Action> {
    let names = properties::lines(values.raw("remove"))
        .flat_map(|line| line.split(','))
        .map(tidy);
    Ok(Action::UpdateProperties(UpdateProperties {
        set: properties::parse(values.raw("set"))?,
        remove: names
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect(),
    }))
}
