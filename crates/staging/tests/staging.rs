use std::fs;
use std::io::{self, Write};

use quell_staging::{StagedFile, replace_file};

#[test]
fn failed_write_preserves_the_previous_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new/take.wav");
    replace_file(&path, |file| file.write_all(b"old")).unwrap();

    let result = replace_file(&path, |file| {
        file.write_all(b"half")?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_eq!(fs::read(&path).unwrap(), b"old");

    replace_file(&path, |file| file.write_all(b"new")).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn persisting_as_new_fails_if_the_path_was_created_concurrently() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("take.wav");
    let staged = StagedFile::create(&path).unwrap();
    fs::write(&path, "existing").unwrap();
    assert!(staged.sync().unwrap().persist_new().is_err());
    assert_eq!(fs::read(&path).unwrap(), b"existing");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}
