//! Writes the Tree view: two snapshots, their manifests and a manifest's files, and what they share.

use std::collections::HashSet;

use icesonde_core::amount::Amount;
use icesonde_core::units::{bytes, count, counted, short_id, time};
use icesonde_core::{Result, SnapshotId, file_name};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::diagnosis::{Block, ControlInput, Stat};
use icesonde_protocol::plot::{NodeTree, TreeNode};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_table::difference::{ExclusiveFiles, SnapshotDifference};
use icesonde_table::history::operation;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef};

use super::comparison::compared_snapshots;
use crate::blocks::{control, stat};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;

const MANIFEST_OPTION: &str = "manifest";
/// The most manifests of each group that are drawn.
const MANIFESTS_DRAWN: usize = 5;
const FILES_DRAWN: usize = 12;

/// Which of the two snapshots has a manifest or a file.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Selected,
    Both,
    Other,
}

impl Holder {
    /// Gives the indexes of the snapshots' nodes.
    fn parents(self) -> Vec<u32> {
        match self {
            Self::Selected => vec![0],
            Self::Both => vec![0, 1],
            Self::Other => vec![1],
        }
    }

    /// Gives what this snapshot alone has. A manifest of both has no such side.
    fn side(self, difference: &SnapshotDifference) -> Option<&ExclusiveFiles> {
        match self {
            Self::Selected => Some(&difference.sides[1]),
            Self::Both => None,
            Self::Other => Some(&difference.sides[0]),
        }
    }
}

fn node(level: u8, holder: Holder, title: String, detail: String) -> TreeNode {
    TreeNode {
        level,
        group: holder as u8,
        title,
        detail,
        parents: Vec::new(),
        link: None,
        is_chosen: false,
    }
}

/// Writes the view's section.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section(
        "Snapshots, manifests and files",
        "click a manifest to see its files",
    );
    if analysis.scope.snapshot.is_none() {
        report.text("Nothing has been committed to this table.");
        return Ok(());
    }
    let label = "Compare with a snapshot id, a branch, a tag or a time";
    let other = control("from", label, "the previous snapshot", ControlInput::Text);
    report.add(Block::Controls(vec![other]));

    let ids = compared_snapshots(analysis)?;
    let difference = analysis.collected.difference.as_deref();
    let Some(difference) = difference.filter(|difference| difference.ids == ids) else {
        report.offer(Some(offers::difference()));
        return Ok(());
    };

    let [other_list, selected_list] = &difference.lists.lists;
    let is_shared = |file: &&ManifestFile| difference.lists.is_shared(file);
    let (shared, only_selected) = selected_list.iter().partition(is_shared);
    let (_, only_other): (Vec<_>, _) = other_list.iter().partition(is_shared);
    let groups = [
        (Holder::Selected, only_selected),
        (Holder::Both, shared),
        (Holder::Other, only_other),
    ];
    let [other_name, selected_name] =
        ids.map(|id| id.map_or("the empty table".to_owned(), short_id));
    let names = [
        format!("Only in {selected_name}"),
        "In both snapshots".to_owned(),
        format!("Only in {other_name}"),
    ];
    let stats = groups
        .iter()
        .zip(&names)
        .map(|((holder, manifests), name)| {
            group_stat(analysis, difference, *holder, manifests.len(), name)
        });
    report.stats(stats.collect());

    let mut nodes = vec![
        snapshot_node(analysis, Holder::Selected, ids[1]),
        snapshot_node(analysis, Holder::Other, ids[0]),
    ];
    let all_manifests = || {
        groups
            .iter()
            .flat_map(|(_, manifests)| manifests.iter().copied())
    };
    let named = analysis.options().text(MANIFEST_OPTION);
    let chosen = all_manifests().find(|file| Some(&*file.manifest_path) == named);
    let chosen = chosen.or(all_manifests().next());

    let mut files = Vec::new();
    for (holder, manifests) in &groups {
        let mut undrawn = 0;
        for (index, file) in manifests.iter().enumerate() {
            let is_chosen = chosen.is_some_and(|chosen| std::ptr::eq(chosen, *file));
            if is_chosen {
                files = file_nodes(analysis, difference, *holder, file, nodes.len() as u32);
            } else if index >= MANIFESTS_DRAWN {
                undrawn += 1;
                continue;
            }
            nodes.push(TreeNode {
                is_chosen,
                ..manifest_node(*holder, file)
            });
        }
        if undrawn > 0 {
            let title = counted(undrawn, "more manifest");
            nodes.push(TreeNode {
                parents: holder.parents(),
                link: (*holder != Holder::Other).then_some(CellLink::ManifestList),
                ..node(1, *holder, title, "not drawn".to_owned())
            });
        }
    }
    nodes.extend(files);
    report.add(Block::Tree(NodeTree {
        levels: [
            "Snapshots",
            "Manifests",
            "Live files of the chosen manifest",
        ]
        .map(str::to_owned)
        .into(),
        groups: names.into(),
        nodes,
    }));
    report.aside(
        "A commit writes new manifests only for what it changes, and reuses the others. A new \
         manifest can list files that both snapshots have, so files and manifests are counted apart.",
    );
    Ok(())
}

fn exclusive_amount(side: &ExclusiveFiles) -> Amount {
    let sizes = side.entry_ids.iter().map(|id| {
        let EntryRef { manifest, entry } = side.live.entry(*id);
        manifest.content_size(entry)
    });
    sizes.collect()
}

fn group_stat(
    analysis: &Analysis,
    difference: &SnapshotDifference,
    holder: Holder,
    manifests: usize,
    name: &str,
) -> Stat {
    let manifests = counted(manifests as u64, "manifest");
    let files = match holder.side(difference) {
        Some(side) => exclusive_amount(side),
        None if analysis.live.coverage.is_complete() => {
            let all = analysis.live.totals();
            let own = exclusive_amount(&difference.sides[1]);
            Amount {
                files: (all.data_files + all.delete_files).saturating_sub(own.files),
                bytes: all
                    .data_bytes
                    .saturating_add(all.delete_bytes)
                    .saturating_sub(own.bytes),
            }
        }
        None => return stat(name, manifests, "not every manifest has been read"),
    };
    let note = format!("{} · {manifests}", bytes(files.bytes));
    stat(name, counted(files.files, "file"), note)
}

fn snapshot_node(analysis: &Analysis, holder: Holder, id: Option<SnapshotId>) -> TreeNode {
    let Some(snapshot) = id.and_then(|id| analysis.table.metadata.snapshot(id)) else {
        return node(
            0,
            holder,
            "The empty table".to_owned(),
            "before any commit".to_owned(),
        );
    };
    let title = format!(
        "{} · {}",
        short_id(snapshot.snapshot_id),
        operation(snapshot).name()
    );
    TreeNode {
        link: Some(CellLink::Snapshot(snapshot.snapshot_id)),
        ..node(
            0,
            holder,
            title,
            format!("{} UTC", time(snapshot.timestamp_ms)),
        )
    }
}

fn manifest_node(holder: Holder, file: &ManifestFile) -> TreeNode {
    let noun = match file.content {
        ManifestContent::Data => "data file",
        _ => "delete file",
    };
    let mut detail = match file.added_files_count.zip(file.existing_files_count) {
        Some((added, existing)) => counted(added.saturating_add(existing), noun),
        None => format!("{noun}s"),
    };
    if let Some(removed @ 1..) = file.deleted_files_count {
        detail += &format!(", {} removed", count(removed));
    }
    TreeNode {
        parents: holder.parents(),
        link: Some(CellLink::Option {
            name: MANIFEST_OPTION.to_owned(),
            value: file.manifest_path.clone(),
        }),
        ..node(1, holder, file_name(&file.manifest_path).to_owned(), detail)
    }
}

/// Makes the nodes of a manifest's first live files. Those that only one snapshot has come first.
fn file_nodes(
    analysis: &Analysis,
    difference: &SnapshotDifference,
    holder: Holder,
    file: &ManifestFile,
    parent: u32,
) -> Vec<TreeNode> {
    let side = holder.side(difference);
    let live = side.map_or(&*analysis.live, |side| &side.live);
    let child = |holder, title, detail: &str| TreeNode {
        parents: vec![parent],
        ..node(2, holder, title, detail.to_owned())
    };
    let mut paths = live.manifests.iter().map(|(path, _)| path);
    let Some(index) = paths.position(|path| *path == file.manifest_path) else {
        return vec![child(
            holder,
            "Not read".to_owned(),
            "the manifest has not been read",
        )];
    };

    let exclusive: HashSet<_> = side
        .iter()
        .flat_map(|side| &side.entry_ids)
        .copied()
        .collect();
    let mut entry_ids = Vec::new();
    live.for_each_in(index, &EntryFilter::default(), |id, _, _| {
        entry_ids.push(id)
    });
    entry_ids.sort_by_key(|id| !exclusive.contains(id));
    if entry_ids.is_empty() {
        return vec![child(
            holder,
            "No live files".to_owned(),
            "it only records removed files",
        )];
    }

    let holder_of = |id: &EntryId| {
        if exclusive.contains(id) {
            holder
        } else {
            Holder::Both
        }
    };
    let (drawn, undrawn) = entry_ids.split_at(entry_ids.len().min(FILES_DRAWN));
    let mut nodes = Vec::from_iter(drawn.iter().map(|id| {
        let EntryRef { manifest, entry } = live.entry(*id);
        let path = manifest.file_path(entry);
        let partition = live.partitions.selection(manifest.partition[entry]).label();
        let detail = format!("{} · {partition}", bytes(manifest.content_size(entry)));
        TreeNode {
            link: Some(CellLink::File(path.to_owned())),
            ..child(holder_of(id), file_name(path).to_owned(), &detail)
        }
    }));
    for group in undrawn.chunk_by(|left, right| holder_of(left) == holder_of(right)) {
        let title = counted(group.len() as u64, "more file");
        let manifest_link = CellLink::Manifest(file.manifest_path.clone());
        nodes.push(TreeNode {
            link: (holder != Holder::Other).then_some(manifest_link),
            ..child(holder_of(&group[0]), title, "not drawn")
        });
    }
    nodes
}
