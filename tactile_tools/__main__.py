from tactile_tools.cli import main

raise SystemExit(main())
