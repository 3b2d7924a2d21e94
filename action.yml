name: callgate run
description: Gate one unattended run of an AI coding agent. callgate and the agent must be installed first.

inputs:
  command:
    description: The agent's command, with one word on each line. No shell reads it.
    required: true
  prompt:
    description: Text that is added to the command as its last word. It can have many lines.
  policy:
    description: A policy file or preset on each line. With none, the usual layers apply.
  agent:
    description: The agent to gate, if the command's name does not say.
  approvals:
    description: What to do with an ask. Nobody is there to approve, unless the runner is connected to a server.
    default: deny
  fail-on:
    description: Fail the step if the run ends so. Any of denied, budget and todos, with commas.
  export:
    description: A file for this run's ledger entries.
  working-directory:
    description: Where the agent starts.
    default: .

runs:
  using: composite
  steps:
    # Inputs reach the script as variables only, so that none is read as code.
    - run: exec "$GITHUB_ACTION_PATH/scripts/action"
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_APPROVALS: ${{ inputs.approvals }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_EXPORT: ${{ inputs.export }}
