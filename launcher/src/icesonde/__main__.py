from icesonde.cli import main

raise SystemExit(main())
