"""What explains a winner: baselines, stress, ablation, importance and advice."""
