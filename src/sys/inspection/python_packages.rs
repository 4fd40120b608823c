//! Compares the code of Python packages with the list of files that their installer recorded.

use std::fs;
use std::path::{Path, PathBuf};

use super::damage_of;
use crate::facts::{Component, Damage, DamagedFile, Package, file_name};
use crate::sys::files;

/// The first damaged file of each package in the virtual environment at `prefix`.
pub fn damaged(prefix: &Path) -> Vec<DamagedFile> {
    let python =
        ["bin", "Scripts"].iter().find_map(|folder| files::program_in(&prefix.join(folder), "python"));
    let libraries = files::entries(prefix.join("lib")).into_iter().chain([prefix.join("Lib")]);
    let records = libraries.flat_map(|library| files::entries(library.join("site-packages")));
    let judge = |record: PathBuf| {
        let (name, version) = file_name(&record).strip_suffix(".dist-info")?.split_once('-')?;
        let (path, damage) = first_damage(record.parent()?, &files::text(record.join("RECORD"))?)?;
        let python = if record.with_file_name("pip").is_dir() { python.clone() } else { None };
        let package = Package::Python { name: name.into(), version: version.into(), python };
        Some(DamagedFile { component: Component::Hermes, path, damage, package: Some(package) })
    };
    records.filter_map(judge).collect()
}

/// Each line of `record` is a path, a checksum and a size.
fn first_damage(site: &Path, record: &str) -> Option<(PathBuf, Damage)> {
    let code = regex!(r"(?m)^(?<path>\w[^,\n]*\.(?:py|pyd|so|pem)),[^,\n]*,(?<size>[0-9]+)\r?$");
    code.captures_iter(record).find_map(|parts| {
        let (path, size) = (site.join(&parts["path"]), parts["size"].parse::<u64>().ok()?);
        // Images are often made smaller by taking the tests out.
        if parts["path"].split('/').any(|folder| ["test", "tests"].contains(&folder)) {
            return None;
        }
        // A file that has grown was edited, and an edit is no damage.
        if fs::metadata(&path).is_ok_and(|found| found.len() >= size) && files::open(&path).is_ok() {
            return None;
        }
        let inside = path.ancestors().take_while(|folder| *folder != site);
        let outermost = inside.filter_map(|step| Some((step.to_owned(), damage_of(step)?))).last();
        Some(outermost.unwrap_or((path, Damage::CutShort)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_damaged_by_what_is_gone_or_shorter() {
        let folder = tempfile::tempdir().unwrap();
        let (site, record) =
            (folder.path(), "a/__init__.py,,0\na/tests/t.py,,9\na/b.py,sha256=x,4\n../../bin/a.py,,1");
        assert_eq!(first_damage(site, record), Some((site.join("a"), Damage::Missing)));

        fs::create_dir(site.join("a")).unwrap();
        fs::write(site.join("a/__init__.py"), "").unwrap();
        for (code, damage) in
            [("", Some(Damage::Empty)), ("pa", Some(Damage::CutShort)), ("pass", None), ("pass\n", None)]
        {
            fs::write(site.join("a/b.py"), code).unwrap();
            assert_eq!(first_damage(site, record), damage.map(|damage| (site.join("a/b.py"), damage)));
        }
    }
}
