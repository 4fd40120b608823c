//! The system's package manager, and which of its packages hold what Chromium needs.

use crate::facts::PackageManager;
use crate::sys::files;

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

impl PackageManager {
    /// The command, to be run as root, that restores `libraries` even if their packages count as installed.
    pub fn install_libraries(self, libraries: &[String]) -> Option<String> {
        let (command, column) = match self {
            Self::Debian | Self::Ubuntu => ("apt-get install --reinstall", 0),
            Self::Fedora => ("dnf install", 1),
            Self::Arch => ("pacman -S", 2),
            Self::Homebrew | Self::Unknown => return None,
        };
        let renamed = column == 0 && files::present("/usr/share/doc/libssl3t64".as_ref());
        let mut packages: Vec<_> =
            (libraries.iter().filter_map(|library| suppliers(library)))
                .map(|packages| {
                    if renamed && packages[column] == "libasound2" {
                        "libasound2t64"
                    } else {
                        packages[column]
                    }
                })
                .collect();
        packages.sort_unstable();
        packages.dedup();
        (!packages.is_empty()).then(|| format!("{command} {}", packages.join(" ")))
    }

    /// The command, to be run as root, that installs an unconfined Chromium on `PATH`.
    pub fn install_chromium(self) -> Option<&'static str> {
        match self {
            Self::Debian => Some("apt-get install chromium"),
            Self::Fedora => Some("dnf install chromium"),
            Self::Arch => Some("pacman -S chromium"),
            Self::Ubuntu | Self::Homebrew | Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_of_one_package_name_it_once() {
        let missing = ["libnss3.so", "libsmime3.so", "libgbm.so.1", "libmystery.so.2"].map(String::from);
        assert_eq!(
            PackageManager::Fedora.install_libraries(&missing).unwrap(),
            "dnf install mesa-libgbm nss"
        );
        assert_eq!(PackageManager::Arch.install_libraries(&missing[3..]), None);
    }
}
