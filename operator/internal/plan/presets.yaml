# The public servers behind `cvmfs: {}` and `frontier: {}`.
#
#   url        The server, as in a spec's origins.
#   aliases    Other host names by which clients name it. They are never contacted.
#   names      The repositories or servlets that it has.
#   catchAll   It also mirrors many small domains, so it is tried for a repository that no row names.
#   namedOnly  It is contacted only for a request that names it, or another such server.
#
# Sources of the CVMFS rows, as of December 2026: cvmfs-contrib/config-repo (branches master, default,
# egi, osg and computecanada), EESSI/filesystem-layer and galaxyproject/ansible-cvmfs.

cvmfs:
  # WLCG, EGI and OSG
  - url: http://cvmfs-stratum-one.cern.ch:8000
    aliases: [s1cern-cvmfs.openhtc.io]
    names: ["*.cern.ch", "*.desy.de", "*.escape.eu", "*.hsf.org", "*.lsst.eu"]
    catchAll: true
  - url: http://cvmfs-egi.gridpp.rl.ac.uk:8000
    aliases: [s1ral-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.gridpp.ac.uk", "*.hsf.org", "*.igwn.org",
            "*.ihep.ac.cn", "*.iris.ac.uk", "*.kek.jp", "*.opensciencegrid.org", "*.osgstorage.org",
            "*.skatelescope.eu", code-rade.africa-grid.org, softdrive.nl]
    catchAll: true
  - url: http://cvmfs01.nikhef.nl:8000
    aliases: [s1nikhef-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.egi.eu", "*.gridpp.ac.uk", "*.igwn.org", "*.opensciencegrid.org", "*.osgstorage.org",
            softdrive.nl]
    catchAll: true
  - url: http://cvmfs-s1bnl.opensciencegrid.org:8000
    aliases: [s1bnl-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.hsf.org", "*.igwn.org", "*.kek.jp", "*.lsst.eu",
            "*.opensciencegrid.org", "*.osgstorage.org", "*.sdcc.bnl.gov", "*.xsede.org"]
    catchAll: true
  - url: http://cvmfs-s1fnal.opensciencegrid.org:8000
    aliases: [s1fnal-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.hsf.org", "*.igwn.org", "*.kek.jp", "*.lsst.eu",
            "*.opensciencegrid.org", "*.osgstorage.org", "*.sdcc.bnl.gov", "*.xsede.org"]
    catchAll: true
  - url: http://cvmfs-s1goc.opensciencegrid.org:8000
    aliases: [s1osggoc-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.igwn.org", "*.opensciencegrid.org", "*.osgstorage.org", "*.sdcc.bnl.gov", "*.xsede.org"]
    catchAll: true
  - url: http://cvmfsrepo.lcg.triumf.ca:8000
    aliases: [s1triumf-cvmfs.openhtc.io]
    names: ["*.egi.eu"]
    catchAll: true
  - url: http://cvmfs-stratum-one.ihep.ac.cn:8000
    aliases: [s1ihep-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.hsf.org", "*.igwn.org", "*.ihep.ac.cn", "*.kek.jp",
            "*.opensciencegrid.org", "*.osgstorage.org"]
    catchAll: true
  - url: http://cvmfs-s1.hpc.swin.edu.au:8000
    aliases: [s1swinburne-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.hsf.org", "*.igwn.org", "*.kek.jp",
            "*.opensciencegrid.org", "*.osgstorage.org"]
    catchAll: true
  - url: http://sampacs01.if.usp.br:8000
    aliases: [s1sampa-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au", "*.cern.ch", "*.desy.de", "*.egi.eu", "*.hsf.org", "*.igwn.org", "*.kek.jp",
            "*.opensciencegrid.org", "*.osgstorage.org"]
    catchAll: true
  # Only the branch that has not changed since 2021 still lists ASGC.
  - url: http://cvmfsrep.grid.sinica.edu.tw:8000
    aliases: [s1asgc-cvmfs.openhtc.io]
    namedOnly: true

  # Laboratories and experiments
  - url: http://grid-cvmfs-one.desy.de:8000
    aliases: [s1desy-cvmfs.openhtc.io]
    names: ["*.cta-observatory.org", "*.desy.de", "*.kek.jp"]
  - url: http://cvmfs-stratum-one.cc.kek.jp:8000
    aliases: [s1kek-cvmfs.openhtc.io]
    names: ["*.kek.jp"]
  - url: http://cvmfs-s1.gsi.de
    names: ["*.gsi.de"]
  - url: http://cccvmfsctas1.in2p3.fr
    names: ["*.cta-observatory.org"]
  - url: http://cceuclids1.in2p3.fr
    names: [euclid.in2p3.fr, euclid-dev.in2p3.fr]
  - url: http://cclssts1.in2p3.fr
    aliases: [s1in2p3lsst-cvmfs.openhtc.io]
    names: ["*.lsst.eu"]
  - url: http://cvmfs-stratum1-cnaf.cloud.infn.it:8000
    aliases: [s1cnaf-cvmfs.openhtc.io]
    names: [amsitaly.infn.it]
  - url: http://cvmfs-stratum1-bari.cloud.infn.it:8000
    aliases: [s1bari-cvmfs.openhtc.io]
    names: [amsitaly.infn.it]
  - url: http://hepvm.cern.ch
    aliases: [s1cernvmdev-cvmfs.openhtc.io]
    names: [cernvm-devel.cern.ch, cernvm-sl7.cern.ch, cernvm-slc4.cern.ch, cernvm-slc5.cern.ch]
  - url: http://hcc-cvmfs-repo.unl.edu:8000
    names: [cms.osgstorage.org]
  - url: http://object-arbutus.cloud.computecanada.ca:8880/cvmfs-@fqrn@/@fqrn@
    names: ["*.pacific-neutrino.org"]

  # Neurodesk
  - url: http://cvmfs-brisbane.neurodesk.org
    aliases: [s1brisbane-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au"]
  - url: http://cvmfs-melbourne.neurodesk.org
    aliases: [s1melbourne-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au"]
  - url: http://cvmfs-perth.neurodesk.org
    aliases: [s1perth-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au"]
  - url: http://cvmfs-sydney.neurodesk.org
    aliases: [s1sydney-cvmfs.openhtc.io]
    names: ["*.ardc.edu.au"]

  # EESSI
  - url: http://aws-eu-central-s1.eessi.science
    aliases: [s1eessieu1-cvmfs.openhtc.io]
    names: ["*.eessi.io"]
  - url: http://azure-us-east-s1.eessi.science
    aliases: [s1eessina1-cvmfs.openhtc.io]
    names: ["*.eessi.io"]
  - url: http://ral-uk-s1.eessi.science:8000
    names: ["*.eessi.io"]

  # Compute Canada and GenAP
  - url: http://cvmfs-s1-arbutus.computecanada.ca:8000
    names: ["*.computecanada.ca"]
  - url: http://cvmfs-s1-beluga.computecanada.ca:8000
    names: ["*.computecanada.ca"]
  - url: http://cvmfs-s1-east.computecanada.ca:8000
    names: ["*.computecanada.ca"]
  - url: http://cvmfs-s1-graham.computecanada.ca:8000
    names: ["*.computecanada.ca"]
  - url: http://cvmfs-s1.computecanada.net
    names: ["*.computecanada.ca"]
  - url: http://cvmfs-s1-bio-arbutus.computecanada.ca:8000
    names: ["*.data.computecanada.ca"]
  - url: http://cvmfs-s1dev-west-soft.computecanada.ca:8000
    names: ["*.dev.computecanada.ca", soft-dev.computecanada.ca]
  - url: http://cvmfs-1-west-c3g.computecanada.ca:8000
    names: [ref.mugqic, soft.galaxy, soft.mugqic]
  - url: http://cvmfs-s0-genomic.vhost38.genap.ca
    names: [ref.galaxy, ref.mugqic, soft.galaxy, soft.mugqic]
  - url: http://cvmfs-nginx-cache-arbutus01.genap.ca:8022
    names: [datahub.genap.ca]

  # Galaxy
  - url: http://cvmfs1-psu0.galaxyproject.org
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs1-iu0.galaxyproject.org
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs1-tacc0.galaxyproject.org
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs1-ufr0.galaxyproject.eu
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs1-mel0.gvl.org.au
    names: ["*.galaxyproject.org"]
  - url: http://galaxy.jrc.ec.europa.eu:8008
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs-s1-galaxy.computecanada.ca:8000
    names: ["*.galaxyproject.org"]
  - url: http://cvmfs-nginx-cache-east01.genap.ca:8022
    names: ["*.galaxyproject.org", datahub.genap.ca]

frontier:
  # ATLAS
  - {url: "http://v4f.cern.ch", names: [atlr]}
  - {url: "http://v4fb.cern.ch", names: [atlr]}
  - {url: "http://atlasfrontier-ai.cern.ch:8000", namedOnly: true}
  - {url: "http://atlasfrontier1-ai.cern.ch:8000", namedOnly: true}
  - {url: "http://atlasfrontier2-ai.cern.ch:8000", namedOnly: true}
  - {url: "http://atlasfrontier3-ai.cern.ch:8000", namedOnly: true}
  - {url: "http://atlasfrontier4-ai.cern.ch:8000", namedOnly: true}

  # CMS
  - {url: "http://cmsfrontier.cern.ch:8000", names: ["Frontier*"]}
  - {url: "http://cmsfrontier1.cern.ch:8000", names: ["Frontier*"]}
  - {url: "http://cmsfrontier2.cern.ch:8000", names: ["Frontier*"]}
  - {url: "http://cmsfrontier3.cern.ch:8000", names: ["Frontier*"]}
  - {url: "http://cmsfrontier4.cern.ch:8000", names: ["Frontier*"]}
