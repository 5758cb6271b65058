//! Gives distinct names to the columns that a file names alike.

use std::collections::{HashMap, HashSet};

use icesonde_spec::schema::NestedField;

/// Renames the repeats among the names of sibling fields. The second `a` becomes `a_1`, as in
/// DuckDB, or the next such name that no sibling has.
pub(crate) fn make_unique<'a>(siblings: impl Iterator<Item = &'a mut String>) {
    let siblings = Vec::from_iter(siblings);
    let stored_names: HashSet<String> = siblings.iter().map(|name| String::clone(name)).collect();
    if stored_names.len() == siblings.len() {
        return;
    }

    let mut last_suffixes = HashMap::<String, usize>::new();
    for name in siblings {
        let Some(suffix) = last_suffixes.get_mut(name) else {
            last_suffixes.insert(name.clone(), 0);
            continue;
        };
        *suffix = (*suffix + 1..)
            .find(|next| !stored_names.contains(&format!("{name}_{next}")))
            .unwrap_or_default();
        *name = format!("{name}_{suffix}");
    }
}

/// Makes the names of sibling fields unique at every depth.
pub(crate) fn rename_repeats(fields: &mut [NestedField]) {
    make_unique(fields.iter_mut().map(|field| &mut field.name));
    for field in fields {
        rename_repeats(field.field_type.children_mut());
    }
}
