"""What every part uses: errors, findings, metrics, wording and the training rows."""
