//! A statement that changes rows, as the action that it stands for.

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{Draft, STATEMENT, Target, Venue};
use icesonde_protocol::diagnosis::Subject;
use icesonde_protocol::units::shorten;

use crate::actions::check_size;
use crate::words::{Words, tokens};
use crate::{bad_input, refused};

/// What a query calls the open table.
pub(crate) const OPEN: &str = "t";
const FORMS: &str = "Write CREATE TABLE name PARTITIONED BY (…) AS SELECT …, INSERT INTO name SELECT …, UPDATE name SET … WHERE … or DELETE FROM name WHERE ….";

/// Statements that engines have and the page has not, by their first words.
const ELSEWHERE: [(&str, &str); 9] = [
    ("MERGE", "Use Upsert rows, under Change."),
    ("INSERT OVERWRITE", "DELETE the old rows, and then INSERT INTO the table."),
    ("TRUNCATE", "Write DELETE FROM and the table's name."),
    ("CREATE OR REPLACE", "Drop the table under Change, or give another name."),
    ("DROP", UNDER_CHANGE),
    ("ALTER", UNDER_CHANGE),
    ("CALL", UNDER_CHANGE),
    ("OPTIMIZE", UNDER_CHANGE),
    ("VACUUM", UNDER_CHANGE),
];
const UNDER_CHANGE: &str = "Change has forms to optimise, expire, alter and drop.";

fn expected(what: &str, rest: Words) -> Problem {
    let found = if rest.is_empty() { "the end".to_owned() } else { format!("\"{}\"", shorten(&rest.text(), 30)) };
    bad_input(format!("{what} was expected, not {found}")).remedy(FORMS)
}

/// The page's statements put the catalog's name before a table's namespace.
pub(crate) fn without_catalog<'a>(name: &'a [String], target: &Target) -> &'a [String] {
    match name {
        _ if target.table.as_deref() == Some(name) => name,
        [catalog, rest @ ..] if rest.len() > 1 && catalog.eq_ignore_ascii_case(&target.subject.catalog) => rest,
        _ => name,
    }
}

/// The target is then the table that the statement names.
pub(crate) fn read(target: Target, draft: &Draft) -> Result<(Target, Draft)> {
    let text = draft.values.iter().find(|(name, _)| name == STATEMENT).map_or("", |(_, text)| text);
    check_size(STATEMENT, text)?;
    let all = tokens(text)?;
    let mut words = Words(&all);
    let verbs = ["create table", "insert into", "delete from", "update"];
    if let Some((start, remedy)) = ELSEWHERE.into_iter().find(|(start, _)| words.take(start)) {
        return Err(refused(format!("{start} does not run here"), remedy));
    }
    let verb = verbs.into_iter().find(|verb| words.take(verb));
    let verb = verb.ok_or_else(|| expected("CREATE TABLE, INSERT INTO, UPDATE or DELETE FROM", words))?;
    if verb == "insert into" {
        words.take("table");
    }
    if words.take("if not exists") {
        return Err(
            bad_input("IF NOT EXISTS does not run here").remedy("Leave it out. A table that exists is never replaced.")
        );
    }
    let typed = words.take_name().ok_or_else(|| expected("a table's name", words))?;
    let name = match (without_catalog(&typed, &target), target.table.as_deref()) {
        ([only], Some(open)) if only.eq_ignore_ascii_case(OPEN) && verb != "create table" => open.to_vec(),
        ([only], Some([namespace @ .., _])) => [namespace, std::slice::from_ref(only)].concat(),
        (name, _) => name.to_vec(),
    };
    if matches!(target.venue, Venue::Outside { .. }) && verb != "create table" && target.table.as_ref() != Some(&name) {
        return Err(bad_input(format!("{} is not the open table, and no catalog is open", dotted(&name)))
            .remedy("Write t for the open table."));
    }
    let draft = match verb {
        "create table" => create(&name, words)?,
        "insert into" => insert(words)?,
        _ => alter(verb == "update", typed.last().map_or(OPEN, String::as_str), words)?,
    };
    if target.table.as_ref() == Some(&name) && verb != "create table" {
        return Ok((target, draft));
    }
    let (table, subject) = ((verb != "create table").then(|| name.clone()), Subject { name, ..target.subject });
    Ok((Target { table, subject, ..target }, draft))
}

fn create(name: &[String], mut words: Words) -> Result<Draft> {
    let mut values = vec![("name", dotted(name)), ("columns", words.take_group().map(Words::text).unwrap_or_default())];
    let group = |words: &mut Words| {
        words
            .take_group()
            .map(|inner| Vec::from_iter(inner.items().into_iter().map(Words::text)))
            .ok_or_else(|| expected("\"(\"", *words))
    };
    let action = loop {
        if words.take("partitioned by") {
            values.push(("partitioning", group(&mut words)?.join(", ")));
        } else if words.take("tblproperties") {
            let (versions, others): (Vec<_>, Vec<_>) =
                group(&mut words)?.into_iter().partition(|one| one.starts_with("'format-version'"));
            values.push(("format-version", versions.concat().replace(|one: char| !one.is_ascii_digit(), "")));
            values.push(("properties", others.join("\n")));
        } else if words.take("location") {
            values
                .push(("location", words.take_string().ok_or_else(|| expected("a location in single quotes", words))?));
        } else if words.take("as") {
            values.push(("query", words.text()));
            break "import-table";
        } else if words.is_empty() {
            break "create-table";
        } else if !words.take("using iceberg") {
            return Err(expected("PARTITIONED BY, TBLPROPERTIES, LOCATION or AS", words));
        }
    };
    Ok(Draft {
        action: action.to_owned(),
        values: values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
    })
}

fn insert(mut words: Words) -> Result<Draft> {
    if words.take("partition") {
        return Err(bad_input("a PARTITION clause is not needed").remedy("Give those values as columns of the rows."));
    }
    let mut after_list = words;
    let into = match after_list.take_group().filter(|list| !list.has("select") && !list.has("values")) {
        Some(list) => {
            words = after_list;
            list.text()
        }
        None if words.take("by name") => String::new(),
        None => "*".to_owned(),
    };
    match words.is_empty() {
        true => Err(expected("SELECT or VALUES", words)),
        false => Ok(Draft::new("append", [("into", into), ("query", words.text())])),
    }
}

/// With no WHERE, it is of every row.
fn alter(is_update: bool, own_name: &str, words: Words) -> Result<Draft> {
    let (mut head, condition) =
        words.split_at_keyword("where").map_or((words, None), |(head, condition)| (head, Some(condition)));
    let mut set = String::new();
    if is_update {
        let (before, assignments) = head.split_at_keyword("set").ok_or_else(|| expected("SET", head))?;
        if assignments.split_at_keyword("from").is_some_and(|(before, _)| !before.has("distinct")) {
            return Err(refused("UPDATE … FROM does not run here", "Use a subquery, or Upsert rows under Change."));
        }
        (head, set) = (before, assignments.text());
    }
    head.take("as");
    let alias = head.take_word().unwrap_or(own_name.to_owned());
    // A lone word may as well be a WHERE that was mistyped or cut short.
    if !head.is_empty() || condition.is_none() && !is_update && alias != own_name {
        return Err(expected(if is_update { "SET" } else { "WHERE" }, words));
    }
    let mut draft = Draft::new(
        if is_update { "update" } else { "delete" },
        [("where", condition.map_or("true".to_owned(), Words::text)), ("as", alias)],
    );
    draft.values.extend(is_update.then(|| ("set".to_owned(), set)));
    Ok(draft)
}
