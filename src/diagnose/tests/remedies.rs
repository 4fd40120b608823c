//! What a remedy may plan, and that each of its commands runs.

use super::healthy;
use super::instances::Machine;
use super::verdicts::{changed, commands};
use crate::facts::ProgramFault;
use crate::report::Class;

fn bare_and_without_sudo(machine: &mut Machine) {
    machine.no_browser();
    (machine.setup.helper.chosen, machine.target.caller.has_sudo) = (None, false);
}

#[test]
fn without_sudo_the_installs_need_no_root() {
    let mut machine = changed(bare_and_without_sudo);
    assert_eq!(commands(&machine), [""; 0]);

    machine.setup.helper.install_script = Some("/venv/install.sh".into());
    assert_eq!(
        commands(&machine),
        ["env HERMES_HOME=/home/ada/.hermes bash /venv/install.sh --ensure browser"]
    );

    machine.setup.helper.has_npm = true;
    let programs: Vec<_> = commands(&machine).iter().map(|command| command[..3].to_owned()).collect();
    assert_eq!(programs, ["npm", "npx"]);
}

#[test]
fn without_sudo_what_only_root_can_do_is_left_to_a_person() {
    let mut machine = healthy();
    machine.target.caller.has_sudo = false;
    machine.browser_fault(ProgramFault::MissingLibraries(vec!["libnss3.so".into()]));
    assert_eq!(commands(&machine), ["su root -c 'apt-get install -y --reinstall libnss3'"]);
    assert_eq!(machine.report().next_steps[0].actions[0].class, Class::Manual);
}

#[test]
fn a_gateway_that_cannot_see_the_user_s_route_is_told_of_it() {
    let machine = changed(|f| {
        f.target.env.set("BROWSER_CDP_URL", "http://127.0.0.1:9222");
        f.route_answer().cdp_url = Some("http://127.0.0.1:9222".into());
        f.config("").with_gateway().own_setup(|own| _ = own.no_browser());
    });
    let cure = "hermes-browser edit ~/.hermes/.env --set BROWSER_CDP_URL=http://127.0.0.1:9222";
    assert_eq!(commands(&machine), [cure, "hermes gateway restart"]);
}

/// Runs `commands` in a shell where each program only prints its arguments, and returns those.
#[cfg(unix)]
fn recorded(commands: &[String]) -> Vec<String> {
    let first_words =
        commands.iter().filter_map(|command| command.split(' ').next()).filter(|word| *word != "{");
    let stand_in = |program| format!("{program}() {{ printf '%s\\0' {program} \"$@\"; }}");
    let script: Vec<_> =
        first_words.chain(["sudo", "tee"]).map(stand_in).chain(commands.iter().cloned()).collect();
    let output = std::process::Command::new("/bin/bash")
        .args(["-ec", &script.join("\n")])
        .env_clear()
        .envs([("PATH", "/nowhere"), ("HOME", "/home/ada")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{commands:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().split('\0').map(str::to_owned).collect()
}

#[test]
#[cfg(unix)]
fn every_command_of_every_remedy_runs_with_the_words_of_its_action() {
    use crate::report::Code;
    for &code in Code::ALL {
        let machine = changed(|machine| super::codes::arrange(code, machine));
        let shell = machine.report().shell.unwrap();
        for action in machine.finding(code).unwrap().remedy.into_iter().flat_map(|remedy| remedy.actions) {
            let commands = crate::remedy::shell::commands(&action, &shell);
            if commands.is_empty() {
                continue;
            }
            let (words, change) = (recorded(&commands), serde_json::to_value(&action.change).unwrap());
            let listed = ["command", "pids"].iter().filter_map(|field| change[field].as_array()).flatten();
            for wanted in listed.chain(["file", "target"].iter().filter_map(|field| change.get(field))) {
                let wanted = wanted.as_str().map_or_else(|| wanted.to_string(), str::to_owned);
                assert!(words.contains(&wanted), "{}: {wanted} is not in {words:?}", code.name());
            }
        }
    }
}
