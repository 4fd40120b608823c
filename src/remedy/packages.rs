//! The system's package manager, and which of its packages hold what Chromium needs.

use std::collections::BTreeSet;

use crate::facts::{PackageManager, System};

/// A library's name up to `.so`, and its package on Debian and Ubuntu, Fedora, and Arch.
///
/// Debian's `t64` renames provide the old names, except for `libasound2`, which has two providers.
const LIBRARIES: &[(&[&str], [&str; 3])] = &[
    (&["libnss3", "libnssutil3", "libsmime3"], ["libnss3", "nss", "nss"]),
    (&["libnspr4", "libplc4", "libplds4"], ["libnspr4", "nspr", "nspr"]),
    (&["libglib-2.0", "libgobject-2.0", "libgio-2.0"], ["libglib2.0-0", "glib2", "glib2"]),
    (&["libatk-1.0"], ["libatk1.0-0", "atk", "at-spi2-core"]),
    (&["libatk-bridge-2.0"], ["libatk-bridge2.0-0", "at-spi2-atk", "at-spi2-core"]),
    (&["libatspi"], ["libatspi2.0-0", "at-spi2-core", "at-spi2-core"]),
    (&["libasound"], ["libasound2", "alsa-lib", "alsa-lib"]),
    (&["libatomic"], ["libatomic1", "libatomic", "gcc-libs"]),
    (&["libcairo"], ["libcairo2", "cairo", "cairo"]),
    (&["libcups"], ["libcups2", "cups-libs", "libcups"]),
    (&["libdbus-1"], ["libdbus-1-3", "dbus-libs", "dbus"]),
    (&["libdrm"], ["libdrm2", "libdrm", "libdrm"]),
    (&["libexpat"], ["libexpat1", "expat", "expat"]),
    (&["libfontconfig"], ["libfontconfig1", "fontconfig", "fontconfig"]),
    (&["libfreetype"], ["libfreetype6", "freetype", "freetype2"]),
    (&["libgbm"], ["libgbm1", "mesa-libgbm", "mesa"]),
    (&["libgtk-3", "libgdk-3"], ["libgtk-3-0", "gtk3", "gtk3"]),
    (&["libpango-1.0"], ["libpango-1.0-0", "pango", "pango"]),
    (&["libpulse"], ["libpulse0", "pulseaudio-libs", "libpulse"]),
    (&["libstdc++"], ["libstdc++6", "libstdc++", "gcc-libs"]),
    (&["libudev"], ["libudev1", "systemd-libs", "systemd-libs"]),
    (&["libX11"], ["libx11-6", "libX11", "libx11"]),
    (&["libxcb"], ["libxcb1", "libxcb", "libxcb"]),
    (&["libXcomposite"], ["libxcomposite1", "libXcomposite", "libxcomposite"]),
    (&["libXdamage"], ["libxdamage1", "libXdamage", "libxdamage"]),
    (&["libXext"], ["libxext6", "libXext", "libxext"]),
    (&["libXfixes"], ["libxfixes3", "libXfixes", "libxfixes"]),
    (&["libxkbcommon"], ["libxkbcommon0", "libxkbcommon", "libxkbcommon"]),
    (&["libXrandr"], ["libxrandr2", "libXrandr", "libxrandr"]),
    (&["libxshmfence"], ["libxshmfence1", "libxshmfence", "libxshmfence"]),
];

/// The packages that supply `library` on Debian and Ubuntu, Fedora, and Arch.
pub fn suppliers(library: &str) -> Option<[&'static str; 3]> {
    let stem = library.split(".so").next()?;
    LIBRARIES.iter().find(|(stems, _)| stems.contains(&stem)).map(|(_, packages)| *packages)
}

/// The packages of this system that supply `libraries`.
pub fn supplying(libraries: &[String], system: &System) -> Vec<&'static str> {
    let package = |[debian, fedora, arch]: [&'static str; 3]| match system.packages {
        PackageManager::Fedora => fedora,
        PackageManager::Arch => arch,
        _ if system.has_t64_packages && debian == "libasound2" => "libasound2t64",
        _ => debian,
    };
    let names: BTreeSet<_> = libraries.iter().filter_map(|library| suppliers(library)).map(package).collect();
    names.into_iter().collect()
}

/// The start of a command for root. With `again`, it also restores a package that counts as installed.
pub fn install_command(manager: PackageManager, again: bool) -> Option<&'static [&'static str]> {
    Some(match manager {
        PackageManager::Debian | PackageManager::Ubuntu if again => {
            &["apt-get", "install", "-y", "--reinstall"]
        }
        PackageManager::Debian | PackageManager::Ubuntu => &["apt-get", "install", "-y"],
        PackageManager::Fedora => &["dnf", "install", "-y"],
        PackageManager::Arch => &["pacman", "-S", "--noconfirm"],
        PackageManager::Homebrew | PackageManager::Winget | PackageManager::Unknown => return None,
    })
}

/// The start of a command for root that writes the files of an installed package again.
pub fn reinstall_command(manager: PackageManager) -> Option<&'static [&'static str]> {
    if manager == PackageManager::Fedora {
        Some(&["dnf", "reinstall", "-y"])
    } else {
        install_command(manager, true)
    }
}

/// A small package with a font for Latin, Greek and Cyrillic text.
pub fn font(manager: PackageManager) -> &'static str {
    match manager {
        PackageManager::Fedora => "dejavu-sans-fonts",
        PackageManager::Arch => "ttf-dejavu",
        _ => "fonts-dejavu-core",
    }
}

/// The command that installs Node, where the package manager needs no root.
pub fn node_for_user(manager: PackageManager) -> Option<&'static [&'static str]> {
    match manager {
        PackageManager::Homebrew => Some(&["brew", "install", "node"]),
        PackageManager::Winget => Some(&["winget", "install", "--exact", "--id", "OpenJS.NodeJS.LTS"]),
        _ => None,
    }
}

/// The same for Google Chrome. It also replaces one that counts as installed.
pub fn chrome_for_user(manager: PackageManager) -> Option<&'static [&'static str]> {
    match manager {
        PackageManager::Homebrew => Some(&["brew", "install", "--cask", "--force", "google-chrome"]),
        PackageManager::Winget => Some(&["winget", "install", "--exact", "--force", "--id", "Google.Chrome"]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_of_one_package_name_it_once() {
        let missing = ["libnss3.so", "libsmime3.so", "libgbm.so.1", "libmystery.so.2"].map(String::from);
        let fedora = System { packages: PackageManager::Fedora, ..System::default() };
        assert_eq!(supplying(&missing, &fedora), ["mesa-libgbm", "nss"]);
    }
}
