//! Random changes overtake each other, and are checked against a model of the table's rows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use icesonde_protocol::change::{ChangeState, ChangeStep};
use icesonde_transaction::write_env::MemoryLimits;
use icesonde_views::ChangeSession;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{Store, advance, commit};

const PARTITIONS: i64 = 3;
const MODES: [&str; 2] = ["copy-on-write", "merge-on-read"];

#[derive(Debug, Clone)]
enum Action {
    Append(i64),
    Delete(Range<i64>, &'static str),
    /// The update moves the rows to another partition, if one is given.
    Update(Range<i64>, Option<i64>, &'static str),
    Upsert(Range<i64>, &'static str),
    Optimize(&'static str, Option<i64>),
    Maintain(&'static str),
}

#[derive(Debug, Clone)]
enum Event {
    /// Previews the action. The flag says whether its files are written at once.
    Preview(Action, bool),
    Commit(usize),
    /// Another change lands between this one's last look and its swap.
    Race(usize),
    Abandon(usize),
    /// Commits an equality delete. The flag says whether it reaches every partition.
    DeleteByKey(Range<i64>, bool),
    Repartition,
    Expire,
}

fn events() -> impl Strategy<Value = Event> {
    let ids = || (0..70_i64, 1..12_i64).prop_map(|(first, length)| first..first + length);
    let mode = || prop::sample::select(&MODES[..]);
    let part = || prop::option::weighted(0.3, 0..PARTITIONS);
    let kind = prop::sample::select(
        &[
            "minor", "minor", "major", "full", "bin-pack", "sort", "z-order",
        ][..],
    );
    let maintenance = prop::sample::select(&["rewrite-manifests", "drop-dangling-deletes"][..]);
    let action = prop_oneof![
        3 => (1..12_i64).prop_map(Action::Append),
        2 => (ids(), mode()).prop_map(|(ids, mode)| Action::Delete(ids, mode)),
        2 => (ids(), part(), mode()).prop_map(|(ids, part, mode)| Action::Update(ids, part, mode)),
        1 => (ids(), mode()).prop_map(|(ids, mode)| Action::Upsert(ids, mode)),
        5 => (kind, part()).prop_map(|(kind, part)| Action::Optimize(kind, part)),
        1 => maintenance.prop_map(Action::Maintain),
    ];
    prop_oneof![
        20 => (action, any::<bool>()).prop_map(|(action, writes)| Event::Preview(action, writes)),
        12 => (0..4_usize).prop_map(Event::Commit),
        4 => (0..4_usize).prop_map(Event::Race),
        1 => (0..4_usize).prop_map(Event::Abandon),
        5 => (ids(), any::<bool>())
            .prop_map(|(ids, is_global)| Event::DeleteByKey(ids, is_global)),
        1 => prop::sample::select(vec![Event::Repartition, Event::Expire]),
    ]
}

struct Pending {
    session: ChangeSession,
    action: Action,
    /// No other change writes this value, so a row that comes back or misses an update shows.
    value: i64,
    new_ids: Range<i64>,
    /// This many commits other than appends had landed at the change's preview.
    commits_at_preview: u32,
}

#[derive(Clone, Copy)]
struct Row {
    part: i64,
    value: i64,
    /// This is `None` until the row's id has been read from the table.
    row_id: Option<i64>,
}

#[derive(Default)]
struct Model {
    rows: BTreeMap<i64, Row>,
    non_append_commits: u32,
    tally: BTreeMap<&'static str, u32>,
}

impl Model {
    /// Each change takes effect as if it had run alone at its commit, or not at all.
    fn commit(model: &RefCell<Self>, pending: Pending) {
        let stage = commit(&pending.session);
        let mut model = model.borrow_mut();
        let Pending {
            action,
            value,
            new_ids,
            commits_at_preview,
            ..
        } = pending;
        let is_rewrite = matches!(action, Action::Optimize(..) | Action::Maintain(_));
        let was_overtaken = model.non_append_commits > commits_at_preview;
        let outcome = match (stage.state, is_rewrite, was_overtaken) {
            (ChangeState::Committed, true, true) => "rewrites that were overtaken and landed",
            (ChangeState::Committed, false, true) => "other changes that were overtaken and landed",
            (ChangeState::Committed, ..) => "changes that landed",
            _ => {
                assert!(
                    stage.text.contains("since the preview")
                        && !matches!(action, Action::Append(_)),
                    "{}",
                    stage.text
                );
                assert!(
                    !is_rewrite || was_overtaken,
                    "appends alone stopped {action:?}: {}",
                    stage.text
                );
                let failure = if is_rewrite {
                    "rewrites that failed"
                } else {
                    "other changes that failed"
                };
                *model.tally.entry(failure).or_default() += 1;
                return;
            }
        };
        *model.tally.entry(outcome).or_default() += 1;
        model.non_append_commits += u32::from(!matches!(action, Action::Append(_)));
        match action {
            Action::Delete(ids, _) => model.rows.retain(|id, _| !ids.contains(id)),
            Action::Update(ids, part, _) => {
                for (_, row) in model.rows.range_mut(ids) {
                    *row = Row {
                        part: part.unwrap_or(row.part),
                        value,
                        ..*row
                    };
                }
            }
            Action::Append(_) | Action::Upsert(..) => {
                for id in new_ids {
                    let row_id = model.rows.get(&id).and_then(|row| row.row_id);
                    model.rows.insert(
                        id,
                        Row {
                            part: id % PARTITIONS,
                            value,
                            row_id,
                        },
                    );
                }
            }
            Action::Optimize(..) | Action::Maintain(_) => {}
        }
    }

    fn check(&mut self, store: &Store) {
        let mut found = Vec::from_iter(
            store
                .stored_rows("id part v _row_id")
                .iter()
                .map(|row| Vec::from_iter(row.split('|').map(|cell| cell.parse().ok()))),
        );
        found.sort();
        for (row, cells) in self.rows.values_mut().zip(&found) {
            row.row_id = row.row_id.or(cells[3]);
        }
        let expected = self
            .rows
            .iter()
            .map(|(id, row)| vec![Some(*id), Some(row.part), Some(row.value), row.row_id]);
        assert_eq!(found, Vec::from_iter(expected));
        let ids = Vec::from_iter(found.iter().filter_map(|cells| cells[3]));
        assert_eq!(
            std::collections::BTreeSet::from_iter(&ids).len(),
            if store.metadata("t")["format-version"] == 3 {
                found.len()
            } else {
                0
            }
        );
    }
}

fn preview(
    store: &Store,
    action: &Action,
    value: i64,
    new_ids: Range<i64>,
    has_deletes: bool,
) -> Option<ChangeSession> {
    let range = |ids: &Range<i64>| format!("id >= {} AND id < {}", ids.start, ids.end);
    let source = || {
        store.put_input(
            "csv",
            "id,part,v\n".to_owned()
                + &String::from_iter(
                    new_ids.map(|id| format!("{id},{},{value}\n", id % PARTITIONS)),
                ),
        )
    };
    let mode = |write_mode: &str| {
        (
            "mode",
            if has_deletes { write_mode } else { MODES[0] }.to_owned(),
        )
    };
    let (name, values) = match action {
        Action::Append(_) => ("append", vec![("source", source())]),
        Action::Delete(ids, write_mode) => {
            ("delete", vec![("where", range(ids)), mode(write_mode)])
        }
        Action::Update(ids, part, write_mode) => {
            let moved = part
                .map(|part| format!(", part = {part}"))
                .unwrap_or_default();
            (
                "update",
                vec![
                    ("where", range(ids)),
                    ("set", format!("v = {value}{moved}")),
                    mode(write_mode),
                ],
            )
        }
        Action::Upsert(_, write_mode) => (
            "upsert",
            vec![("source", source()), ("key", "id".into()), mode(write_mode)],
        ),
        Action::Optimize(kind, part) => {
            let by = if ["sort", "z-order"].contains(kind) {
                "v, id"
            } else {
                ""
            };
            let options = if *kind == "bin-pack" {
                "min-input-files=2"
            } else {
                ""
            };
            let within = part
                .map(|part| format!("part = {part}"))
                .unwrap_or_default();
            (
                "optimize",
                vec![
                    ("kind", (*kind).into()),
                    ("by", by.into()),
                    ("options", options.into()),
                    ("where", within),
                ],
            )
        }
        Action::Maintain(name) => (*name, Vec::new()),
    };
    let (session, stage) = store
        .propose(
            "t",
            name,
            &Vec::from_iter(values.iter().map(|(name, value)| (*name, &**value))),
        )
        .unwrap();
    assert!(
        matches!(stage.state, ChangeState::Previewed | ChangeState::Listed),
        "{}",
        stage.text
    );
    stage.state.awaits_confirmation().then_some(session)
}

fn run(version: u32, fragment_bytes: u32, events: Vec<Event>, model: &Rc<RefCell<Model>>) {
    // Some files are then fragments and others are not, and a sort spills.
    let amoro = format!("self-optimizing.target-size={}", 8 * fragment_bytes);
    let store = Store::with_table(
        "id long not null, part int, v long",
        &[
            ("format-version", &version.to_string()),
            ("properties", &amoro),
        ],
    );
    let store = Store {
        bounds: MemoryLimits {
            upload_part_bytes: 700,
            write_buffer_bytes: 2000,
            sort_buffer_bytes: 2500,
        },
        ..store
    };
    store.apply("t", "set-partitioning", &[("fields", "part")]);
    model.borrow_mut().rows.clear();
    let mut waiting = Vec::<Pending>::new();
    let mut next_id = 0;
    let mut is_repartitioned = false;
    let start = [
        Event::Preview(Action::Append(20), false),
        Event::Commit(0),
        Event::Preview(Action::Append(20), false),
        Event::Commit(0),
    ];
    for (event, value) in start.into_iter().chain(events).zip(1000..) {
        let mut take = |index: usize| {
            if waiting.is_empty() {
                return None;
            }
            Some(waiting.remove(index % waiting.len()))
        };
        match event {
            Event::Preview(action, writes) => {
                let new_ids = match &action {
                    Action::Append(rows) => next_id..next_id + rows,
                    Action::Upsert(ids, _) => ids.clone(),
                    _ => 0..0,
                };
                // An append does not look for its keys, so no upsert may have one that an append
                // has yet to bring.
                let is_awaited = |id| {
                    waiting.iter().any(|pending| {
                        matches!(pending.action, Action::Append(_)) && pending.new_ids.contains(&id)
                    })
                };
                if new_ids.clone().any(is_awaited) {
                    continue;
                }
                next_id = next_id.max(new_ids.end);
                let Some(session) = preview(&store, &action, value, new_ids.clone(), version > 1)
                else {
                    continue;
                };
                if writes {
                    let stage = advance(
                        &session,
                        ChangeStep::Write {
                            has_verified_conditions: true,
                        },
                    )
                    .unwrap();
                    assert!(stage.state.awaits_confirmation(), "{}", stage.text);
                }
                waiting.push(Pending {
                    session,
                    action,
                    value,
                    new_ids,
                    commits_at_preview: model.borrow().non_append_commits,
                });
                continue;
            }
            Event::Commit(index) => {
                if let Some(pending) = take(index) {
                    Model::commit(model, pending);
                }
            }
            Event::Race(index) => {
                let first = take(index);
                let second = take(0);
                let rival = Rc::new(RefCell::new(second));
                let shared_model = model.clone();
                let unused = rival.clone();
                store.on_next_swap(move |store, swap| {
                    if let Some(pending) = rival.take() {
                        Model::commit(&shared_model, pending);
                    }
                    store.execute(swap)
                });
                if let Some(pending) = first {
                    Model::commit(model, pending);
                }
                store.swap_hook.take();
                waiting.extend(unused.take());
            }
            Event::Abandon(index) => {
                if let Some(pending) = take(index) {
                    advance(&pending.session, ChangeStep::Abandon).unwrap();
                }
            }
            Event::DeleteByKey(..) if version == 1 => {}
            Event::DeleteByKey(ids, is_global) => {
                let part = (!is_global && !is_repartitioned).then_some(ids.start % PARTITIONS);
                store.delete_by_key(
                    &Vec::from_iter(ids.clone()),
                    i32::from(part.is_some()),
                    part.as_slice(),
                );
                let mut model = model.borrow_mut();
                model.rows.retain(|id, row| {
                    !ids.contains(id) || part.is_some_and(|part| part != row.part)
                });
                model.non_append_commits += 1;
            }
            Event::Repartition if is_repartitioned => {}
            Event::Repartition => {
                is_repartitioned = true;
                store.apply(
                    "t",
                    "set-partitioning",
                    &[("fields", "bucket(2, id)"), ("writers", "stopped")],
                );
            }
            Event::Expire => {
                // Files are deleted too, which would break a change that has yet to read them.
                let (session, stage) = store
                    .propose("t", "expire-snapshots", &[("age", "0s")])
                    .unwrap();
                if stage.state.awaits_confirmation()
                    && commit(&session).unneeded.is_some()
                    && waiting.is_empty()
                {
                    let stage = advance(
                        &session,
                        ChangeStep::DeleteFiles {
                            typed_name: "t".into(),
                        },
                    )
                    .unwrap();
                    assert_eq!(stage.state, ChangeState::Deleted, "{}", stage.text);
                }
                model.borrow_mut().non_append_commits += 1;
            }
        }
        model.borrow_mut().check(&store);
    }
}

/// `PROPTEST_RNG_SEED` and `PROPTEST_CASES` choose other sequences.
#[test]
fn no_row_is_lost_doubled_or_revived() {
    let usual = Config::default();
    let is_set = |name| std::env::var_os(name).is_some();
    let config = Config {
        cases: if is_set("PROPTEST_CASES") {
            usual.cases
        } else {
            60
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            usual.rng_seed
        } else {
            RngSeed::Fixed(10)
        },
        failure_persistence: None,
        max_shrink_iters: 200,
        ..usual
    };
    let model = Rc::default();
    let versions = prop::sample::select(&[1, 2, 2, 3, 3][..]);
    let cases = (
        versions,
        prop::sample::select(&[500, 1150, 5000][..]),
        prop::collection::vec(events(), 20..50),
    );
    let outcome = TestRunner::new(config).run(&cases, |(version, fragment_bytes, events)| {
        run(version, fragment_bytes, events, &model);
        Ok(())
    });
    outcome.unwrap();
    let tally = &model.borrow().tally;
    assert!(
        tally.len() == 5 && tally.values().all(|count| *count >= 20),
        "{tally:?}"
    );
    println!("{tally:?}");
}
