//! Which tables of a catalog share their folders.

#![cfg(test)]

use icesonde_core::catalog::{FolderSharing, TableFolders};
use icesonde_ui_model::sharing::CatalogFolders;

#[test]
fn a_table_is_shared_by_those_that_write_or_borrow_inside_its_folders() {
    let table = |name: &str, written: &str, borrowed: &[&str]| {
        let folders = TableFolders {
            written: vec![format!("b/{written}/")],
            borrowed: Vec::from_iter(borrowed.iter().map(|folder| format!("b/{folder}/"))),
        };
        (vec![name.to_owned()], folders)
    };
    let catalog = CatalogFolders::new(vec![
        table("outer", "t1", &[]),
        table("inner", "t1/inner", &[]),
        table("neighbour", "t10", &["t10/data"]),
        table("lender", "t2", &[]),
        table("twin", "t2", &[]),
        table("borrower", "t3", &["t2/data", "t3/data"]),
    ]);
    let sharing = |name: &str| {
        let name = [name.to_owned()];
        catalog.sharing(&name, catalog.of_table(&name).unwrap())
    };
    assert_eq!(sharing("outer"), FolderSharing::Writer("inner".to_owned()));
    assert_eq!(
        sharing("lender"),
        FolderSharing::Borrower("borrower".to_owned())
    );
    for name in ["inner", "neighbour", "borrower"] {
        assert_eq!(sharing(name), FolderSharing::None, "{name}");
    }
}
